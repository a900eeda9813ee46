/* Communicators that are freed with messages unmatched.
 * Usage: unmatched single|multiple [CASE], on two ranks. */
#include "pattern.h"

#define WORLD MPI_COMM_WORLD
#define LARGE (3 << 20)

enum { STALE = 1, FRESH = 2 };

static int rank;

/* clang-tidy 14 crashes on MPI_Wait. */
static void finish(MPI_Request *request)
{
    MPI_Waitany(1, request, &(int){0}, MPI_STATUS_IGNORE);
}

static MPI_Comm by_dup(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    return comm;
}

static MPI_Comm by_idup(void)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_idup(WORLD, &comm, &request);
    finish(&request);
    return comm;
}

static MPI_Comm by_group(void)
{
    MPI_Comm comm;
    MPI_Group group;
    MPI_Comm_group(WORLD, &group);
    MPI_Comm_create_group(WORLD, group, 0, &comm);
    MPI_Group_free(&group);
    return comm;
}

static MPI_Comm by_joining(void)
{
    MPI_Comm comm;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, !rank, 0, &comm);
    return comm;
}

static int partner(MPI_Comm comm)
{
    int is_inter;
    MPI_Comm_test_inter(comm, &is_inter);
    return is_inter ? 0 : !rank;
}

static void expect_only_fresh(MPI_Comm comm)
{
    int value = FRESH;
    if (rank == 0)
        MPI_Send(&value, 1, MPI_INT, partner(comm), 0, comm);
    else
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
    EXPECT(value == FRESH);
    MPI_Comm_free(&comm);
}

/* The senders' requests complete all the same. */
static void arrived_before_the_free(void)
{
    MPI_Comm comm = by_dup();
    uint8_t *bytes = pattern_new(LARGE, 0);
    MPI_Request requests[3];
    if (rank == 0) {
        MPI_Isend(bytes, LARGE, MPI_BYTE, 1, 1, comm, &requests[0]);
        MPI_Issend(bytes, 1, MPI_BYTE, 1, 2, comm, &requests[1]);
        MPI_Isend(bytes, 1, MPI_BYTE, 1, 3, comm, &requests[2]);
    } else {
        MPI_Probe(0, 3, comm, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&comm);
    for (int i = 0; rank == 0 && i < 3; i++)
        finish(&requests[i]);
    expect_only_fresh(by_dup());
    free(bytes);
}

static void send_after_the_free(MPI_Comm comm)
{
    if (rank == 1)
        MPI_Comm_free(&comm);
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Send(&(int){STALE}, 1, MPI_INT, partner(comm), 0, comm);
        MPI_Comm_free(&comm);
    }
}

static void arrives_after_the_free(void)
{
    MPI_Comm (*const ways[])(void) = {by_dup, by_idup, by_group, by_joining};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        send_after_the_free(ways[i]());
        expect_only_fresh(ways[i]());
    }
}

/* The count of a context id's uses has 15 bits. */
static void outlasts_every_count(void)
{
    send_after_the_free(by_dup());
    MPI_Sendrecv(NULL, 0, MPI_INT, !rank, 0, NULL, 0, MPI_INT, !rank, 0, WORLD, MPI_STATUS_IGNORE);
    for (int i = 1; i < 1 << 15; i++) {
        MPI_Comm own;
        MPI_Comm_dup(MPI_COMM_SELF, &own);
        MPI_Comm_free(&own);
    }
    expect_only_fresh(by_dup());
}

static void persistent_receive_keeps_its_message(void)
{
    MPI_Comm comm = by_dup();
    MPI_Request request;
    int value = rank == 0 ? FRESH : 0;
    if (rank == 0) {
        MPI_Send(&value, 1, MPI_INT, 1, 0, comm);
        MPI_Comm_free(&comm);
        return;
    }
    MPI_Recv_init(&value, 1, MPI_INT, 0, 0, comm, &request);
    MPI_Probe(0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    MPI_Start(&request);
    finish(&request);
    MPI_Request_free(&request);
    EXPECT(value == FRESH);
}

/* The buffer is the program's again once its communicator is freed. */
static void buffered_sends_finish(void)
{
    for (int is_automatic = 0; is_automatic < 2; is_automatic++) {
        MPI_Comm comm = by_dup();
        uint8_t *bytes = pattern_new(LARGE, rank), *buffer = pattern_new(3 * (size_t)LARGE, 0);
        MPI_Comm_attach_buffer(comm, is_automatic ? MPI_BUFFER_AUTOMATIC : buffer, 3 * LARGE);
        for (int i = 0; rank == 0 && i < 2; i++)
            MPI_Bsend(bytes, LARGE, MPI_BYTE, 1, 0, comm);
        MPI_Barrier(WORLD);
        for (int i = 0; rank == 1 && i < 2; i++) {
            MPI_Recv(bytes, LARGE, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
            EXPECT(has_pattern(bytes, LARGE, 0));
        }
        MPI_Comm_free(&comm);
        memset(buffer, 0, 3 * (size_t)LARGE);
        MPI_Barrier(WORLD);
        free(bytes);
        free(buffer);
    }
}

static void left_for_finalize(void)
{
    static int value;
    MPI_Request request;
    MPI_Send(&value, 1, MPI_INT, !rank, 8, WORLD);
    MPI_Probe(!rank, 8, WORLD, MPI_STATUS_IGNORE);
    MPI_Isend(&value, 1, MPI_INT, 0, 9, MPI_COMM_SELF, &request);
    MPI_Request_free(&request);
}

#define RUN(name)                                                                                  \
    if (argc == 2 || strcmp(argv[2], #name) == 0)                                                  \
    name()

int main(int argc, char **argv)
{
    int level = strcmp(argv[1], "single") == 0 ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE;
    MPI_Init_thread(NULL, NULL, level, &level);
    MPI_Comm_rank(WORLD, &rank);
    RUN(arrived_before_the_free);
    RUN(arrives_after_the_free);
    RUN(outlasts_every_count);
    RUN(persistent_receive_keeps_its_message);
    RUN(buffered_sends_finish);
    RUN(left_for_finalize);
    MPI_Finalize();
    if (rank == 0)
        puts("done");
    return 0;
}
