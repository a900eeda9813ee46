/* scarce WORK KIB: each rank lowers its limit on address space (ulimit -v) to KIB above what it
 * uses, and then works with every other. */
#include "pattern.h"

#include <sys/resource.h>

#define WORLD MPI_COMM_WORLD
#define BYTES (4 << 20)

static uint8_t *out, *in;
static int rank, ranks;

static void exchange(int count, MPI_Datatype type)
{
    for (int step = 1; step < ranks; step++) {
        int from = (rank + ranks - step) % ranks;
        MPI_Sendrecv(out, count, type, (rank + step) % ranks, 0, in, count, type, from, 0, WORLD,
                     MPI_STATUS_IGNORE);
        EXPECT(in[BYTES - 2] == pattern_byte(BYTES - 2, from));
    }
}

/* The receiver has to hold them all. */
static void unmatched_messages(void)
{
    enum { MESSAGES = 20000, SIZE = 1000 };
    int last = ranks - 1;
    for (int i = 0; i <= MESSAGES && rank == 0; i++)
        MPI_Send(out, SIZE, MPI_BYTE, last, i == MESSAGES, WORLD);
    for (int i = 0; i <= MESSAGES && rank == last; i++)
        MPI_Recv(in, SIZE, MPI_BYTE, 0, i == 0, WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Datatype every_other;
    EXPECT(argc == 3);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    MPI_Type_vector(BYTES / 2, 1, 2, MPI_BYTE, &every_other);
    MPI_Type_commit(&every_other);
    out = pattern_new(BYTES, rank);
    in = pattern_new(BYTES, rank);

    rlim_t limit = (rlim_t)(status_kib("VmSize:") + strtol(argv[2], NULL, 10)) << 10;
    EXPECT(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}) == 0);
    if (strcmp(argv[1], "exchange") == 0) {
        exchange(BYTES, MPI_BYTE);
        exchange(1, every_other);
    } else if (strcmp(argv[1], "unmatched") == 0) {
        unmatched_messages();
    }
    MPI_Type_free(&every_other);
    MPI_Finalize();
    return 0;
}
