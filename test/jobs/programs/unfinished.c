/* unfinished CASE: legal programs that leave operations for MPI to finish, or start very many.
 * The cases with a busy rank take three ranks, and the others two. */
#include "pattern.h"
#include "session.h"

#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define PAST_STOCKS_REQUESTS 300000

static int rank, last, deletions;

/* Files order the ranks' steps where one of them must stay outside MPI. */
static void announce(const char *step)
{
    EXPECT(fclose(fopen(step, "w")) == 0);
}

static void compute_until(const char *step)
{
    while (access(step, F_OK) != 0)
        usleep(1000);
}

static int announce_finalize(MPI_Comm comm, int key, void *step, void *state)
{
    (void)comm, (void)key, (void)state;
    announce(step);
    return MPI_SUCCESS;
}

static void announce_inside_finalize(const char *step)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, announce_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, (void *)step);
    MPI_Comm_free_keyval(&key);
}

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
        announce_inside_finalize("finalizing");
    } else if (rank == last) {
        compute_until("finalizing");
        MPI_Recv(bytes, BYTES, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        EXPECT(has_pattern(bytes, BYTES, 0));
    }
    free(bytes);
}

static uint8_t *freed_bytes;
enum { FREED_BYTES = 8 << 20, FREED_MESSAGES = 64 };

/* Both ends free their requests, and the sender starts once the receiver is inside MPI_Finalize. */
static void freed_at_both_ends(void)
{
    enum { EACH = FREED_BYTES / FREED_MESSAGES };
    freed_bytes = pattern_new(FREED_BYTES, rank);
    if (rank == 0)
        compute_until("finalizing");
    else
        announce_inside_finalize("finalizing");
    for (uint8_t *part = freed_bytes; part < freed_bytes + FREED_BYTES; part += EACH) {
        MPI_Request request;
        if (rank == 0)
            MPI_Issend(part, EACH, MPI_BYTE, last, 0, WORLD, &request);
        else
            MPI_Irecv(part, EACH, MPI_BYTE, 0, 0, WORLD, &request);
        MPI_Request_free(&request);
    }
}

/* No message will come for the receive, and no receive for the large send. */
static void never_matched(void)
{
    static char bytes[3 << 20];
    MPI_Request request;
    if (rank == 0)
        MPI_Isend(bytes, sizeof bytes, MPI_BYTE, last, 0, WORLD, &request);
    else
        MPI_Irecv(bytes, 1, MPI_BYTE, 0, 1, WORLD, &request);
    MPI_Request_free(&request);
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

/* More nonblocking allreduces than may run at once, behind a wait for a window. */
static void allreduces_behind_a_window(void)
{
    enum { CALLS = 20 };
    int one = 1, sums[CALLS];
    MPI_Request requests[CALLS];
    MPI_Status statuses[CALLS];
    MPI_Group world, other;
    MPI_Win window;
    MPI_Win_create(NULL, 0, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Comm_group(WORLD, &world);
    MPI_Group_excl(world, 1, &rank, &other);
    for (int i = 0; i < CALLS; i++)
        MPI_Iallreduce(&one, &sums[i], 1, MPI_INT, MPI_SUM, WORLD, &requests[i]);
    if (rank == 0) {
        MPI_Win_post(other, 0, window);
        MPI_Win_wait(window);
    }
    MPI_Waitall(CALLS, requests, statuses);
    if (rank != 0) {
        MPI_Win_start(other, 0, window);
        MPI_Win_complete(window);
    }
    EXPECT(sums[CALLS - 1] == 2);
    MPI_Win_free(&window);
}

/* The message outlasts its communicator and its session, and then MPI starts again. */
static void two_sessions(void)
{
    enum { BYTES = 3 << 20 };
    for (int round = 0; round < 2; round++) {
        MPI_Session session;
        MPI_Request request;
        MPI_Comm comm = start_session(&session);
        MPI_Comm_rank(comm, &rank);
        uint8_t *bytes = pattern_new(BYTES, rank);
        const char *freed = round == 0 ? "freed once" : "freed twice";
        if (rank == 0) {
            MPI_Isend(bytes, BYTES, MPI_BYTE, 1, 0, comm, &request);
            MPI_Request_free(&request);
        } else {
            compute_until(freed);
            MPI_Recv(bytes, BYTES, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
            EXPECT(has_pattern(bytes, BYTES, 0));
        }
        MPI_Comm_free(&comm);
        announce(freed);
        MPI_Session_finalize(&session);
        free(bytes);
    }
}

/* Rank 1 stays outside MPI until rank 2 has got through to rank 0. */
static void compute_until_rank_2_is_served(void)
{
    if (rank == 1)
        compute_until("served");
    if (rank == 2)
        announce("served");
}

static void busy_receiver(void)
{
    enum { MESSAGES = 500 };
    int value = 5;
    MPI_Request requests[MESSAGES];
    MPI_Status statuses[MESSAGES];
    if (rank == 0) {
        for (int i = 0; i < MESSAGES; i++)
            MPI_Isend(&value, 1, MPI_INT, 1, i, WORLD, &requests[i]);
        MPI_Send(&value, 1, MPI_INT, 2, 0, WORLD);
        MPI_Waitall(MESSAGES, requests, statuses);
    } else if (rank == 2) {
        MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, statuses);
    }
    compute_until_rank_2_is_served();
    for (int i = 0; i < MESSAGES && rank == 1; i++) {
        MPI_Recv(&value, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD, statuses);
        EXPECT(statuses[0].MPI_TAG == i);
    }
}

/* Rank 1's accumulate has only begun to arrive. */
static void busy_origin(void)
{
    enum { INTS = 4 << 20 };
    static int cells[INTS + 1], ones[INTS];
    int old;
    MPI_Win window;
    ones[0] = ones[INTS - 1] = 1;
    MPI_Win_create(cells, sizeof cells, sizeof *cells, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_lock_all(0, window);
    MPI_Barrier(WORLD);
    if (rank == 1) {
        MPI_Accumulate(ones, INTS, MPI_INT, 0, 1, INTS, MPI_INT, MPI_SUM, window);
        announce("begun");
    } else if (rank == 2) {
        compute_until("begun");
        /* The round trip has rank 0 read what has arrived from rank 1. */
        MPI_Get(&old, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
        MPI_Win_flush(0, window);
        MPI_Fetch_and_op(ones, &old, MPI_INT, 0, 0, MPI_SUM, window);
        MPI_Win_flush(0, window);
    }
    compute_until_rank_2_is_served();
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    EXPECT(rank != 0 || (cells[0] == 1 && cells[1] == 1 && cells[INTS] == 1));
}

static void run_in_the_world(const char *name)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &last);
    last--;
    if (strcmp(name, "freed-communicator") == 0)
        freed_communicator();
    else if (strcmp(name, "freed-at-both-ends") == 0)
        freed_at_both_ends();
    else if (strcmp(name, "never-matched") == 0)
        never_matched();
    else if (strcmp(name, "many-requests") == 0)
        many_requests();
    else if (strcmp(name, "long-epochs") == 0)
        long_epochs();
    else if (strcmp(name, "allreduces-behind-a-window") == 0)
        allreduces_behind_a_window();
    else if (strcmp(name, "busy-receiver") == 0)
        busy_receiver();
    else if (strcmp(name, "busy-origin") == 0)
        busy_origin();
    else
        buffered_send(strcmp(name, "communicator-buffer") == 0);
    MPI_Finalize();
    EXPECT(!freed_bytes || has_pattern(freed_bytes, FREED_BYTES, 0));
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    if (strcmp(argv[1], "two-sessions") == 0)
        two_sessions();
    else
        run_in_the_world(argv[1]);
    if (rank == 0)
        puts("done");
    return 0;
}
