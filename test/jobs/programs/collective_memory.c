/* collective_memory COLLECTIVE BYTES CALLS LATE_RANK
 *
 * Makes CALLS calls on a buffer of BYTES, in place where that is possible, and for bcast with gaps.
 * One rank comes late, and meanwhile takes in whatever arrives. Each rank prints how much its peak
 * resident memory grew. */
#include "each_collective.h"

#include <unistd.h>

static void dawdle(void)
{
    for (int i = 0, found; i < 1500; i++) {
        for (int poll = 0; poll < 20; poll++)
            MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        usleep(100);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    EXPECT(argc == 5);
    call it = {.kind = collective_named(argv[1]), .comm = MPI_COMM_WORLD, .op = MPI_BOR};
    size_t bytes = strtoul(argv[2], NULL, 10);
    int rank = rank_in(it.comm), blocks = blocks_sent(&it) + blocks_received(&it) - 1;
    int count = (int)(bytes / sizeof(long)) / (is_alltoall(it.kind) ? size_of(it.comm) : blocks);
    long *data = memset(malloc(bytes), 1, bytes);
    it.sent = it.received = buffer_of(data, count, MPI_LONG);
    if (it.kind == BCAST) {
        MPI_Type_vector(count / 4, 3, 4, MPI_LONG, &it.received.type);
        MPI_Type_commit(&it.received.type);
        it.received.count = 1;
    } else if (rank == it.root || (it.kind > SCATTERV && it.kind != REDUCE)) {
        (is_scatter(it.kind) ? &it.received : &it.sent)->address = MPI_IN_PLACE;
    }

    MPI_Barrier(it.comm);
    long before = status_kib("VmRSS:");
    if (rank == strtol(argv[4], NULL, 10))
        dawdle();
    for (long calls = strtol(argv[3], NULL, 10); calls > 0; calls--)
        begin_call(&it);
    printf("rank %d grew %ld KiB\n", rank, status_kib("VmHWM:") - before);
    free(data);
    return MPI_Finalize();
}
