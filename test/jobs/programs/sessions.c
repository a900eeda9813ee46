/* Programs made of sessions. Each case is one or more rounds of initialisation, so running them
 * all also shows that no round spoils the next. An argument picks one. Needs four ranks or more. */
#include <pthread.h>
#include <stdio_ext.h>

#include "pattern.h"

#define LARGE (300 << 10)
#define RANKS_MAX 16

static MPI_Session session;
static MPI_Group everyone;
static int job_rank, job_size, handled;

static void start_round(MPI_Errhandler handler)
{
    EXPECT(MPI_Session_init(MPI_INFO_NULL, handler, &session) == MPI_SUCCESS);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &everyone);
    MPI_Group_rank(everyone, &job_rank);
    MPI_Group_size(everyone, &job_size);
    EXPECT(job_size >= 4 && job_size <= RANKS_MAX);
}

static void end_round(void)
{
    MPI_Group_free(&everyone);
    EXPECT(MPI_Session_finalize(&session) == MPI_SUCCESS);
}

static MPI_Group range(int first, int last, int stride)
{
    MPI_Group group;
    MPI_Group_range_incl(everyone, 1, (int[][3]){{first, last, stride}}, &group);
    return group;
}

/* MPI_COMM_NULL outside the range, where a rank makes no call. */
static MPI_Comm comm_of(int first, int last, int stride)
{
    MPI_Group group = range(first, last, stride);
    MPI_Comm comm = MPI_COMM_NULL;
    int rank;
    MPI_Group_rank(group, &rank);
    if (rank != MPI_UNDEFINED)
        MPI_Comm_create_from_group(group, "range", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    return comm;
}

/* clang-tidy 14 crashes on MPI_Wait. */
static void finish(MPI_Request *request)
{
    MPI_Waitany(1, request, &(int){0}, MPI_STATUS_IGNORE);
}

typedef struct {
    MPI_Comm comm;
    int rank, size, next, previous;
} ring;

static void use_collectives(ring r)
{
    int sum = 0, ranks[RANKS_MAX], expected = r.size * (r.size - 1) / 2;
    MPI_Request request;
    /* MPICH turns to shared memory after a few calls. */
    for (int root = 0; root < 8; root++) {
        int value = r.rank;
        MPI_Bcast(&value, 1, MPI_INT, root % r.size, r.comm);
        MPI_Allreduce(&r.rank, &sum, 1, MPI_INT, MPI_SUM, r.comm);
        EXPECT(value == root % r.size && sum == expected);
    }
    MPI_Iallgather(&r.rank, 1, MPI_INT, ranks, 1, MPI_INT, r.comm, &request);
    finish(&request);
    EXPECT(ranks[r.next] == r.next);
    MPI_Scan_init(&r.rank, &sum, 1, MPI_INT, MPI_SUM, r.comm, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    finish(&request);
    MPI_Request_free(&request);
    EXPECT(sum == r.rank * (r.rank + 1) / 2);
    int best[2] = {r.rank, r.rank};
    MPI_Allreduce(MPI_IN_PLACE, best, 1, MPI_2INT, MPI_MAXLOC, r.comm);
    double least[2] = {0};
    MPI_Allreduce(MPI_IN_PLACE, least, 1, MPI_DOUBLE_INT, MPI_MINLOC, r.comm);
    EXPECT(best[1] == r.size - 1);
}

static void use_buffered_sends(ring r)
{
    uint8_t *bytes = pattern_new(LARGE, r.rank);
    MPI_Session_attach_buffer(session, MPI_BUFFER_AUTOMATIC, 0);
    MPI_Bsend(bytes, LARGE, MPI_BYTE, r.next, 0, r.comm);
    MPI_Recv(bytes, LARGE, MPI_BYTE, r.previous, 0, r.comm, MPI_STATUS_IGNORE);
    EXPECT(has_pattern(bytes, LARGE, r.previous));
    MPI_Session_detach_buffer(session, &(void *){0}, &(int){0});
    free(bytes);
}

static void use_windows(ring r)
{
    int *cell, size;
    MPI_Win window;
    MPI_Win_allocate(sizeof *cell, sizeof *cell, MPI_INFO_NULL, r.comm, &cell, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&r.rank, 1, MPI_INT, r.next, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    EXPECT(*cell == r.previous);
    MPI_Win_free(&window);

    MPI_Comm node;
    MPI_Comm_split_type(r.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &size);
    MPI_Win_allocate_shared(sizeof *cell, sizeof *cell, MPI_INFO_NULL, node, &cell, &window);
    *cell = size;
    MPI_Win_fence(0, window);
    MPI_Win_shared_query(window, size - 1, &(MPI_Aint){0}, &(int){0}, &cell);
    EXPECT(*cell == size);
    MPI_Win_free(&window);
    MPI_Comm_free(&node);
}

static void use_files(ring r)
{
    int owner = job_rank, value = -1;
    char name[32];
    MPI_File file;
    MPI_Request request;
    MPI_Bcast(&owner, 1, MPI_INT, 0, r.comm);
    snprintf(name, sizeof name, "file-%d", owner);
    EXPECT(MPI_File_open(r.comm, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file) == 0);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    MPI_File_write_ordered(file, &r.rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(r.comm);
    MPI_File_iread_at_all(file, r.next, &value, 1, MPI_INT, &request);
    finish(&request);
    EXPECT(value == r.next);
    MPI_File_close(&file);
    MPI_Barrier(r.comm);
    EXPECT(r.rank != 0 || MPI_File_delete(name, MPI_INFO_NULL) == MPI_SUCCESS);
}

static void use_topologies(ring r)
{
    MPI_Comm grid, copy;
    MPI_Request request;
    int neighbours[2];
    MPI_Cart_create(r.comm, 1, &r.size, (int[]){1}, 0, &grid);
    MPI_Comm_idup(grid, &copy, &request);
    finish(&request);
    MPI_Neighbor_allgather(&r.rank, 1, MPI_INT, neighbours, 1, MPI_INT, copy);
    EXPECT(neighbours[0] == r.previous && neighbours[1] == r.next);
    MPI_Comm_free(&copy);
    MPI_Comm_set_errhandler(grid, MPI_ERRORS_RETURN);
    MPI_Cart_sub(grid, (int[]){0}, &copy);
    if (copy != MPI_COMM_NULL) {
        EXPECT(MPI_Send(NULL, 0, MPI_INT, 1, 0, copy) != MPI_SUCCESS);
        MPI_Comm_free(&copy);
    }
    MPI_Comm_free(&grid);
}

static void use_attributes_and_tools(ring r)
{
    int key, has_value, *value, settings;
    MPI_Comm_get_attr(r.comm, MPI_TAG_UB, &value, &has_value);
    EXPECT(has_value && *value >= 32767);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(r.comm, key, &key);
    MPI_Comm_get_attr(r.comm, key, &value, &has_value);
    EXPECT(has_value && value == &key);
    MPI_Comm_free_keyval(&key);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
    EXPECT(MPI_T_cvar_get_num(&settings) == MPI_SUCCESS && settings > 0);
    MPI_T_finalize();
}

static ring ring_of(MPI_Comm comm)
{
    ring r = {.comm = comm};
    MPI_Comm_rank(comm, &r.rank);
    MPI_Comm_size(comm, &r.size);
    r.next = (r.rank + 1) % r.size;
    r.previous = (r.rank + r.size - 1) % r.size;
    return r;
}

static void use_and_free(MPI_Comm comm)
{
    if (comm == MPI_COMM_NULL)
        return;
    ring r = ring_of(comm);
    use_attributes_and_tools(r);
    use_collectives(r);
    use_buffered_sends(r);
    use_windows(r);
    use_files(r);
    use_topologies(r);
    MPI_Comm_free(&comm);
}

static void some_ranks_do_nothing(void)
{
    start_round(MPI_ERRORS_ARE_FATAL);
    use_and_free(comm_of(1, job_size - 1, 2));
    end_round();
}

static void single_ranks(void)
{
    start_round(MPI_ERRORS_ARE_FATAL);
    use_and_free(comm_of(job_rank, job_rank, 1));
    MPI_Comm none;
    MPI_Comm_create_from_group(MPI_GROUP_EMPTY, "", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &none);
    EXPECT(none == MPI_COMM_NULL);
    end_round();
}

static void overlapping_and_reversed_groups(void)
{
    start_round(MPI_ERRORS_ARE_FATAL);
    MPI_Comm low = comm_of(0, 2, 1), high = comm_of(job_size - 1, 1, -1);
    use_and_free(low);
    use_and_free(high);
    end_round();
}

static MPI_Comm join(MPI_Group own, MPI_Group other, const char *tag)
{
    MPI_Comm both;
    MPI_Intercomm_create_from_groups(own, 0, other, 0, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
                                     &both);
    MPI_Group remote;
    int likeness;
    MPI_Comm_remote_group(both, &remote);
    MPI_Group_compare(remote, other, &likeness);
    EXPECT(likeness == MPI_IDENT);
    MPI_Group_free(&remote);
    MPI_Group_free(&own);
    MPI_Group_free(&other);
    return both;
}

static void intercommunicator(void)
{
    start_round(MPI_ERRORS_ARE_FATAL);
    int side = job_rank % 2, other_side;
    MPI_Comm merged, both = join(range(side, job_size - 1, 2), range(!side, job_size - 1, 2), "");
    MPI_Allreduce(&side, &other_side, 1, MPI_INT, MPI_MAX, both);
    EXPECT(other_side == !side);
    MPI_Intercomm_merge(both, side, &merged);
    MPI_Comm_disconnect(&both);
    use_and_free(merged);
    end_round();
}

/* Ranks 0 and 1 lead both joins. Rank 2 is with rank 0 in one, and rank 3 with rank 1 in the other.
 */
static void *join_repeatedly(void *argument)
{
    int helper = *(int *)argument, side = job_rank % 2;
    for (int i = 0; i < 10 && (job_rank < 2 || job_rank == helper); i++) {
        MPI_Group even = range(0, helper == 2 ? 2 : 0, 2), odd = range(1, helper == 3 ? 3 : 1, 2);
        MPI_Comm both = join(side ? odd : even, side ? even : odd, helper == 2 ? "two" : "three");
        MPI_Comm_free(&both);
    }
    return NULL;
}

static void intercommunicators_in_threads(void)
{
    start_round(MPI_ERRORS_ARE_FATAL);
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, join_repeatedly, &(int){2}) == 0);
    join_repeatedly(&(int){3});
    pthread_join(thread, NULL);
    end_round();
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
static void count_error(MPI_Session *which, int *error, ...)
{
    (void)which;
    handled += *error != MPI_SUCCESS;
}

static void error_handler_of_a_session(void)
{
    MPI_Errhandler handler;
    MPI_Info info;
    MPI_Session_create_errhandler(count_error, &handler);
    for (int round = 1; round <= 2; round++) {
        start_round(handler);
        EXPECT(MPI_Group_from_session_pset(session, "mpi://NONE", &(MPI_Group){0}) != MPI_SUCCESS);
        EXPECT(handled == round);
        end_round();
    }
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "many");
    EXPECT(MPI_Session_init(info, MPI_ERRORS_RETURN, &session) != MPI_SUCCESS);
    EXPECT(MPI_Session_init(info, handler, &session) != MPI_SUCCESS && handled == 3);
    MPI_Info_free(&info);
    MPI_Errhandler_free(&handler);
}

static void handles_outlive_a_round(void)
{
    int class, size;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Datatype triple, real;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
    start_round(MPI_ERRORS_ARE_FATAL);
    MPI_Add_error_class(&class);
    MPI_Add_error_string(class, "from the first round");
    MPI_Type_contiguous(3, MPI_INT, &triple);
    MPI_Type_create_f90_real(15, 300, &real);
    end_round();

    start_round(MPI_ERRORS_ARE_FATAL);
    MPI_Error_string(class, text, &size);
    EXPECT(strcmp(text, "from the first round") == 0);
    MPI_Datatype other;
    MPI_Type_contiguous(5, MPI_CHAR, &other);
    MPI_Type_size(triple, &size);
    EXPECT(size == 3 * sizeof(int));
    MPI_Type_create_f90_real(15, 300, &real);
    MPI_Type_size(real, &size);
    EXPECT(size == sizeof(double));
    MPI_Type_free(&triple);
    MPI_Type_free(&other);
    end_round();
    EXPECT(MPI_T_cvar_get_index("MPIR_CVAR_ASYNC_PROGRESS", &size) == MPI_SUCCESS);
    MPI_T_finalize();
}

/* The communicator is never freed, and nothing waits for the send but the session's end. */
static void buffer_of_an_ending_session(void)
{
    start_round(MPI_ERRORS_ARE_FATAL);
    MPI_Session other;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &other);
    MPI_Comm comm = comm_of(0, job_size - 1, job_size - 1);
    uint8_t *bytes = pattern_new(LARGE, job_rank), *buffer = pattern_new(2 * (size_t)LARGE, 0);
    MPI_Session_attach_buffer(session, buffer, 2 * LARGE);
    if (job_rank == 0)
        MPI_Bsend(bytes, LARGE, MPI_BYTE, 1, 0, comm);
    else if (comm != MPI_COMM_NULL)
        MPI_Recv(bytes, LARGE, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
    end_round();
    memset(buffer, 0, 2 * (size_t)LARGE);
    MPI_Session_finalize(&other);
    EXPECT(comm == MPI_COMM_NULL || has_pattern(bytes, LARGE, 0));
    free(bytes);
    free(buffer);
}

static void many_rounds(void)
{
    for (int round = 0; round < 60; round++) {
        start_round(MPI_ERRORS_ARE_FATAL);
        MPI_Comm comm = round % 2 ? MPI_COMM_NULL : comm_of(0, job_size - 1, 1);
        if (comm != MPI_COMM_NULL)
            MPI_Comm_free(&comm);
        end_round();
    }
}

static void around_the_world_model(void)
{
    MPI_Info info;
    char level[32];
    MPI_Init(NULL, NULL);
    start_round(MPI_ERRORS_ARE_FATAL);
    MPI_Session_get_info(session, &info);
    MPI_Info_get_string(info, "thread_level", &(int){sizeof level}, level, &(int){0});
    EXPECT(strcmp(level, "MPI_THREAD_SINGLE") == 0);
    MPI_Info_free(&info);
    use_files(ring_of(MPI_COMM_WORLD));
    MPI_Finalize();
    use_and_free(comm_of(0, 2, 2));
    end_round();

    start_round(MPI_ERRORS_ARE_FATAL);
    end_round();
    some_ranks_do_nothing();
}

static void lines_stay_whole_after_a_round(void)
{
    start_round(MPI_ERRORS_ARE_FATAL);
    end_round();
    EXPECT(__flbf(stdout) && __fbufsize(stdout) > 1);
}

#define RUN(name)                                                                                  \
    if (argc == 1 || strcmp(argv[1], #name) == 0)                                                  \
    name()

int main(int argc, char **argv)
{
    RUN(error_handler_of_a_session);
    RUN(lines_stay_whole_after_a_round);
    RUN(some_ranks_do_nothing);
    RUN(single_ranks);
    RUN(overlapping_and_reversed_groups);
    RUN(intercommunicator);
    RUN(intercommunicators_in_threads);
    RUN(handles_outlive_a_round);
    RUN(buffer_of_an_ending_session);
    RUN(around_the_world_model);
    if (argc > 1)
        RUN(many_rounds);
    if (job_rank == 0)
        puts("done");
    return 0;
}
