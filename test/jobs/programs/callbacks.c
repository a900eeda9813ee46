/* Callbacks that communicate. Usage: callbacks single|multiple [CASE], on two ranks. */
#include "pattern.h"

#define WORLD MPI_COMM_WORLD
#define LARGE (3 << 20)

static MPI_Comm inner;
static int rank, calls, comm_key, type_key;

/* clang-tidy 14 crashes on MPI_Wait. */
static void finish(MPI_Request *request)
{
    MPI_Waitany(1, request, &(int){0}, MPI_STATUS_IGNORE);
}

/* Both ranks must call it in the same order. */
static int communicate(void)
{
    int other = -1, sum = 0;
    MPI_Comm copy;
    MPI_Sendrecv(&rank, 1, MPI_INT, !rank, 0, &other, 1, MPI_INT, !rank, 0, inner,
                 MPI_STATUS_IGNORE);
    MPI_Comm_dup(inner, &copy);
    MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, copy);
    MPI_Comm_free(&copy);
    EXPECT(other == !rank && sum == 2);
    calls++;
    return MPI_SUCCESS;
}

/* The callbacks' parameters are fixed by MPI. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */

/* MPICH's handles are all of one C type, so these serve every kind of object. */
static int on_delete(int handle, int key, void *value, void *state)
{
    return communicate();
}

static int on_copy(int handle, int key, void *state, void *value, void *copy, int *is_copied)
{
    *is_copied = 1;
    return communicate();
}

static int refuse_delete(int handle, int key, void *value, void *state)
{
    return MPI_ERR_OTHER;
}

static int refuse_copy(int handle, int key, void *state, void *value, void *copy, int *is_copied)
{
    return MPI_ERR_OTHER;
}

static int delete_the_older(MPI_Comm comm, int key, void *value, void *state)
{
    return MPI_Comm_delete_attr(comm, comm_key);
}

static int end_session(MPI_Comm comm, int key, void *session, void *state)
{
    calls++;
    return MPI_Session_finalize(session);
}

static int use_a_file(MPI_Comm comm, int key, void *value, void *state)
{
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE;
    EXPECT(MPI_File_open(inner, "inner", mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    calls++;
    return MPI_File_close(&file);
}

static void on_comm_error(MPI_Comm *comm, int *error, ...)
{
    MPI_Comm copy;
    MPI_Comm_dup(*comm, &copy);
    MPI_Comm_free(&copy);
    MPI_Comm_set_errhandler(*comm, MPI_ERRORS_RETURN);
    communicate();
}

static void on_window_error(MPI_Win *window, int *error, ...)
{
    MPI_Win_set_errhandler(*window, MPI_ERRORS_RETURN);
    communicate();
}

static void on_file_error(MPI_File *file, int *error, ...)
{
    use_a_file(MPI_COMM_NULL, 0, NULL, NULL);
}

static int query_request(void *state, MPI_Status *status)
{
    MPI_Status_set_cancelled(status, 0);
    MPI_Status_set_elements(status, MPI_BYTE, 0);
    return communicate();
}

static int free_request(void *state)
{
    return communicate();
}

static int cancel_request(void *state, int is_complete)
{
    return communicate();
}

/* An operation may not communicate, but may make local calls. */
static void add_through_mpi(void *in, void *in_out, int *count, MPI_Datatype *type)
{
    MPI_Datatype pair;
    MPI_Type_contiguous(2, *type, &pair);
    MPI_Type_free(&pair);
    MPI_Reduce_local(in, in_out, *count, *type, MPI_SUM);
}

/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */

static MPI_Comm duplicate_world(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    return comm;
}

static void attach(MPI_Comm comm, MPI_Comm_copy_attr_function *copy,
                   MPI_Comm_delete_attr_function *delete, void *value)
{
    int key;
    MPI_Comm_create_keyval(copy, delete, &key, NULL);
    MPI_Comm_set_attr(comm, key, value);
    MPI_Comm_free_keyval(&key);
}

static MPI_Request start_transfer(uint8_t *bytes, int count, MPI_Datatype type, MPI_Comm comm)
{
    MPI_Request request;
    if (rank == 0)
        MPI_Irecv(bytes, count, type, 1, 0, comm, &request);
    else
        MPI_Issend(bytes, count, type, 0, 0, comm, &request);
    return request;
}

static void comm_with_requests_pending(void)
{
    MPI_Comm first = duplicate_world(), second;
    MPI_Request request;
    MPI_Comm_set_attr(first, comm_key, NULL);
    MPI_Comm_idup(first, &second, &request);
    finish(&request);
    uint8_t *bytes = pattern_new(LARGE, rank);
    request = start_transfer(bytes, LARGE, MPI_BYTE, first);
    MPI_Comm_free(&first);
    finish(&request);
    EXPECT(calls == 2 && has_pattern(bytes, LARGE, 1));

    int total = 1;
    MPI_Iallreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, second, &request);
    MPI_Comm_free(&second);
    finish(&request);
    EXPECT(calls == 3 && total == 2);
    free(bytes);
}

/* Rank 0's callback runs inside its allreduce, which rank 1 joins only after its own callback. */
static void callback_inside_a_collective(void)
{
    static uint8_t byte;
    MPI_Comm comm = duplicate_world();
    MPI_Comm_set_attr(comm, comm_key, NULL);
    MPI_Request request = start_transfer(&byte, 1, MPI_BYTE, comm);
    if (rank == 0)
        MPI_Request_free(&request);
    MPI_Comm_free(&comm);
    finish(&request);
    int total = 10 + rank;
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_INT, MPI_SUM, WORLD);
    EXPECT(calls == 1 && total == 21);
}

static void type_with_requests_pending(void)
{
    MPI_Datatype block, copy;
    MPI_Type_contiguous(LARGE, MPI_BYTE, &block);
    MPI_Type_commit(&block);
    MPI_Type_set_attr(block, type_key, NULL);
    MPI_Type_dup(block, &copy);
    MPI_Type_free(&block);
    uint8_t *bytes = pattern_new(LARGE, rank);
    MPI_Request request = start_transfer(bytes, 1, copy, WORLD);
    MPI_Type_free(&copy);
    finish(&request);
    EXPECT(calls == 3 && has_pattern(bytes, LARGE, 1));
    free(bytes);
}

static void window_attribute(void)
{
    int key;
    MPI_Win window;
    MPI_Comm comm = duplicate_world();
    MPI_Comm_set_attr(comm, comm_key, NULL);
    MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window);
    int copies = calls;
    MPI_Comm_free(&comm);
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, on_delete, &key, NULL);
    MPI_Win_set_attr(window, key, NULL);
    MPI_Win_free_keyval(&key);
    MPI_Win_free(&window);
    EXPECT(calls == 2 + 2 * copies);
}

static void callback_deletes_another_attribute(void)
{
    MPI_Comm comm = duplicate_world();
    MPI_Comm_set_attr(comm, comm_key, NULL);
    attach(comm, MPI_COMM_NULL_COPY_FN, delete_the_older, NULL);
    MPI_Comm_free(&comm);
    EXPECT(calls == 1);
}

static void callbacks_fail(void)
{
    MPI_Comm comm = duplicate_world(), copy;
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    attach(comm, refuse_copy, MPI_COMM_NULL_DELETE_FN, NULL);
    MPI_Comm_set_attr(comm, comm_key, NULL);
    EXPECT(MPI_Comm_dup(comm, &copy) != MPI_SUCCESS);
    EXPECT(calls == 2);
    attach(comm, MPI_COMM_NULL_COPY_FN, refuse_delete, NULL);
    EXPECT(MPI_Comm_free(&comm) != MPI_SUCCESS);
    EXPECT(MPI_Comm_free(&comm) == MPI_SUCCESS);
    /* MPICH keeps errors in a ring, where the callbacks' codes must not linger. */
    for (int i = 0; i < 300; i++) {
        int class;
        MPI_Error_class(MPI_Send(NULL, 0, MPI_INT, 7, 0, MPI_COMM_SELF), &class);
        EXPECT(class == MPI_ERR_RANK);
    }
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

static void error_handlers(void)
{
    MPI_Errhandler handler;
    MPI_Comm comm = duplicate_world();
    MPI_Comm_create_errhandler(on_comm_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Comm_call_errhandler(comm, MPI_ERR_OTHER);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
    EXPECT(MPI_Send(NULL, 0, MPI_INT, 7, 0, comm) != MPI_SUCCESS);

    MPI_Win window;
    MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &window);
    MPI_Win_create_errhandler(on_window_error, &handler);
    MPI_Win_set_errhandler(window, handler);
    MPI_Errhandler_free(&handler);
    MPI_Win_call_errhandler(window, MPI_ERR_OTHER);
    MPI_Win_free(&window);
    MPI_Comm_free(&comm);
    EXPECT(calls == 3);
}

static void file_error_handler(void)
{
    MPI_Errhandler handler;
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE;
    MPI_File_open(WORLD, "outer", mode, MPI_INFO_NULL, &file);
    MPI_File_create_errhandler(on_file_error, &handler);
    MPI_File_set_errhandler(file, handler);
    MPI_Errhandler_free(&handler);
    fputs("reading\n", stderr);
    MPI_File_read(file, &mode, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    EXPECT(calls == 1);
}

static void generalized_request(void)
{
    MPI_Request request, same;
    MPI_Grequest_start(query_request, free_request, cancel_request, NULL, &request);
    MPI_Cancel(&request);
    MPI_Grequest_complete(request);
    finish(&request);
    MPI_Grequest_start(query_request, free_request, cancel_request, NULL, &request);
    same = request;
    MPI_Request_free(&request);
    MPI_Grequest_complete(same);
    EXPECT(calls == 4);
}

static void freed_operation(void)
{
    MPI_Op add, other;
    MPI_Request request;
    int sum = rank + 1;
    MPI_Op_create(add_through_mpi, 0, &add);
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, add, WORLD, &request);
    MPI_Op_free(&add);
    MPI_Op_create((MPI_User_function *)(void (*)(void))abort, 0, &other);
    finish(&request);
    MPI_Op_free(&other);
    EXPECT(sum == 3);
}

/* Runs last. One library ends its session with the world model, and another keeps its own. */
static void at_finalize(void)
{
    MPI_Session ended, kept;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &ended);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &kept);
    attach(MPI_COMM_SELF, MPI_COMM_NULL_COPY_FN, use_a_file, NULL);
    attach(MPI_COMM_SELF, MPI_COMM_NULL_COPY_FN, end_session, &ended);
    attach(WORLD, MPI_COMM_NULL_COPY_FN, use_a_file, NULL);
    MPI_Comm_set_attr(WORLD, comm_key, NULL);
    MPI_Type_set_attr(MPI_INT, type_key, NULL);
    MPI_Type_set_attr(MPI_DOUBLE_INT, type_key, NULL);
    MPI_Finalize();
    EXPECT(calls == 4);
    MPI_Session_finalize(&kept);
    EXPECT(calls == 6);
}

#define RUN(name)                                                                                  \
    calls = 0;                                                                                     \
    if (argc == 2 || strcmp(argv[2], #name) == 0)                                                  \
    name()

int main(int argc, char **argv)
{
    int level = strcmp(argv[1], "single") == 0 ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE;
    MPI_Init_thread(NULL, NULL, level, &level);
    MPI_Comm_rank(WORLD, &rank);
    inner = duplicate_world();
    MPI_Comm_create_keyval(on_copy, on_delete, &comm_key, NULL);
    MPI_Type_create_keyval(on_copy, on_delete, &type_key, NULL);
    RUN(comm_with_requests_pending);
    RUN(callback_inside_a_collective);
    RUN(type_with_requests_pending);
    RUN(window_attribute);
    RUN(callback_deletes_another_attribute);
    RUN(callbacks_fail);
    RUN(error_handlers);
    RUN(file_error_handler);
    RUN(generalized_request);
    RUN(freed_operation);
    RUN(at_finalize);
    int is_finalized;
    MPI_Finalized(&is_finalized);
    if (!is_finalized)
        MPI_Finalize();
    if (rank == 0)
        puts("done");
    return 0;
}
