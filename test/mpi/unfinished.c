/* unfinished CASE: legal programs that leave operations for MPI to finish, or start very many.
 * It takes two ranks. */
#include "pattern.h"

#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define PAST_STOCKS_REQUESTS 300000

static int rank, last, deletions;

/* A library's callback may communicate. */
static int on_delete(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    int round;
    MPI_Recv(&round, 1, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
    EXPECT(round == deletions++);
    return MPI_SUCCESS;
}

/* The message's arrival destroys its communicator, with further messages right behind it. */
static void freed_communicator(void)
{
    enum { ROUNDS = 50, FOLLOWERS = 200 };
    static int landing;
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm copy;
        MPI_Comm_dup(WORLD, &copy);
        if (rank == last) {
            MPI_Request request;
            MPI_Comm_set_attr(copy, key, NULL);
            MPI_Irecv(&landing, 1, MPI_INT, 0, 0, copy, &request);
            MPI_Request_free(&request);
            MPI_Comm_free(&copy);
        }
        MPI_Barrier(WORLD);
        if (rank == 0) {
            MPI_Send(&round, 1, MPI_INT, last, 0, copy);
            MPI_Send(&round, 1, MPI_INT, last, 1, WORLD);
        }
        for (int i = 0, value; i < FOLLOWERS; i++) {
            if (rank == 0)
                MPI_Send(&i, 1, MPI_INT, last, 0, WORLD);
            if (rank == last) {
                MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
                EXPECT(value == i && landing == round);
            }
        }
        if (rank != last)
            MPI_Comm_free(&copy);
    }
    EXPECT(rank != last || deletions == ROUNDS);
}

/* The buffer stays attached, and the receiver is late. */
static void buffered_send(bool is_the_communicators)
{
    enum { BYTES = 3 << 20 };
    static char buffer[BYTES + MPI_BSEND_OVERHEAD];
    uint8_t *bytes = pattern_new(BYTES, rank);
    if (rank == 0) {
        if (is_the_communicators)
            MPI_Comm_attach_buffer(WORLD, buffer, sizeof buffer);
        else
            MPI_Buffer_attach(buffer, sizeof buffer);
        MPI_Bsend(bytes, BYTES, MPI_BYTE, last, 0, WORLD);
    } else if (rank == last) {
        sleep(1);
        MPI_Recv(bytes, BYTES, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        EXPECT(has_pattern(bytes, BYTES, 0));
    }
    free(bytes);
}

static void many_requests(void)
{
    static int values[PAST_STOCKS_REQUESTS];
    static MPI_Request requests[PAST_STOCKS_REQUESTS];
    for (int i = 0; i < PAST_STOCKS_REQUESTS; i++) {
        values[i] = rank == 0 ? i : -1;
        if (rank == 0)
            MPI_Isend(&values[i], 1, MPI_INT, last, 0, WORLD, &requests[i]);
        else
            MPI_Irecv(&values[i], 1, MPI_INT, 0, 0, WORLD, &requests[i]);
    }
    MPI_Status *ignored = MPI_STATUSES_IGNORE;
    MPI_Waitall(PAST_STOCKS_REQUESTS, requests, ignored);
    for (int i = 0; i < PAST_STOCKS_REQUESTS; i++)
        EXPECT(values[i] == i);
}

/* Both ranks at once, under fences and then under a lock. Memory must not grow with the epoch. */
static void long_epochs(void)
{
    static int cells[3], got;
    const int one = 1, other = last - rank;
    MPI_Win window;
    cells[2] = 7;
    MPI_Win_create(cells, sizeof cells, sizeof *cells, MPI_INFO_NULL, WORLD, &window);
    long before = status_kib("VmRSS:");
    for (int is_locked = 0; is_locked < 2; is_locked++) {
        is_locked ? MPI_Win_lock_all(0, window) : MPI_Win_fence(0, window);
        for (int i = 0; i < PAST_STOCKS_REQUESTS; i++)
            MPI_Accumulate(&one, 1, MPI_INT, other, 0, 1, MPI_INT, MPI_SUM, window);
        for (int i = 0; i < PAST_STOCKS_REQUESTS; i++)
            MPI_Put(&one, 1, MPI_INT, other, 1, 1, MPI_INT, window);
        for (int i = 0; i < PAST_STOCKS_REQUESTS; i++)
            MPI_Get(&got, 1, MPI_INT, other, 2, 1, MPI_INT, window);
        is_locked ? MPI_Win_unlock_all(window) : MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    }
    MPI_Win_free(&window);
    EXPECT(cells[0] == 2 * PAST_STOCKS_REQUESTS && cells[1] == 1 && got == 7);
    EXPECT(status_kib("VmHWM:") - before < 64 << 10);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &last);
    last--;
    if (strcmp(argv[1], "freed-communicator") == 0)
        freed_communicator();
    else if (strcmp(argv[1], "many-requests") == 0)
        many_requests();
    else if (strcmp(argv[1], "long-epochs") == 0)
        long_epochs();
    else
        buffered_send(strcmp(argv[1], "communicator-buffer") == 0);
    MPI_Finalize();
    if (rank == 0)
        puts("done");
    return 0;
}
