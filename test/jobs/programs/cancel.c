/* Cancels wildcard receives on rank 0, while every other rank sends to it in turn. A receive is
 * either cancelled and takes nothing, or gets its whole message. */
#include "pattern.h"

#define WORLD MPI_COMM_WORLD

enum { DATA, GO, SENT };
typedef enum { BEFORE_THE_SEND, RACING_THE_SEND, AFTER_THE_MATCH, AFTER_ARRIVAL, MOMENTS } moment;

static bool cancel(MPI_Request *request, MPI_Status *status)
{
    int is_cancelled;
    MPI_Cancel(request);
    MPI_Wait(request, status);
    MPI_Test_cancelled(status, &is_cancelled);
    return is_cancelled;
}

static void post(void *bytes, int size, bool is_persistent, MPI_Request *request)
{
    (is_persistent ? MPI_Recv_init : MPI_Irecv)(bytes, size, MPI_BYTE, MPI_ANY_SOURCE, DATA, WORLD,
                                                request);
    if (is_persistent)
        MPI_Start(request);
}

static void receive(int sender, int size, moment when, bool is_persistent)
{
    uint8_t *bytes = pattern_new((size_t)size, 0);
    MPI_Request request;
    MPI_Status status;
    int count;
    if (when != AFTER_ARRIVAL)
        post(bytes, size, is_persistent, &request);
    bool is_cancelled = when == BEFORE_THE_SEND && cancel(&request, &status);
    MPI_Send(NULL, 0, MPI_BYTE, sender, GO, WORLD);
    if (when == RACING_THE_SEND)
        is_cancelled = cancel(&request, &status);
    MPI_Recv(NULL, 0, MPI_BYTE, sender, SENT, WORLD, MPI_STATUS_IGNORE);
    if (when == AFTER_ARRIVAL)
        post(bytes, size, is_persistent, &request);
    if (when >= AFTER_THE_MATCH)
        is_cancelled = cancel(&request, &status);
    EXPECT(when == RACING_THE_SEND || is_cancelled == (when == BEFORE_THE_SEND));

    if (is_cancelled) {
        MPI_Probe(MPI_ANY_SOURCE, DATA, WORLD, &status);
        EXPECT(has_pattern(bytes, (size_t)size, 0));
        if (is_persistent)
            MPI_Start(&request);
        else
            post(bytes, size, false, &request);
        EXPECT(!cancel(&request, &status));
    }
    MPI_Get_count(&status, MPI_BYTE, &count);
    EXPECT(status.MPI_SOURCE == sender && status.MPI_TAG == DATA && count == size);
    EXPECT(has_pattern(bytes, (size_t)size, sender));
    if (is_persistent)
        MPI_Request_free(&request);
    free(bytes);
}

static void send(int rank, int size, bool is_synchronous)
{
    uint8_t *bytes = pattern_new((size_t)size, rank);
    MPI_Request request;
    MPI_Recv(NULL, 0, MPI_BYTE, 0, GO, WORLD, MPI_STATUS_IGNORE);
    (is_synchronous ? MPI_Issend : MPI_Isend)(bytes, size, MPI_BYTE, 0, DATA, WORLD, &request);
    MPI_Send(NULL, 0, MPI_BYTE, 0, SENT, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    free(bytes);
}

int main(void)
{
    static const int sizes[] = {0, 8, 10000, 100000, 3 << 20};
    enum { SIZES = sizeof sizes / sizeof *sizes };
    int rank, ranks;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    for (int sender = 1; sender < ranks; sender++) {
        for (int i = 0; i < SIZES * MOMENTS * 4; i++) {
            int size = sizes[i / 4 / MOMENTS];
            if (rank == 0)
                receive(sender, size, (moment)(i / 4 % MOMENTS), i & 1);
            else if (rank == sender)
                send(rank, size, i & 2);
        }
    }
    MPI_Finalize();
    if (rank == 0)
        puts("done");
    return 0;
}
