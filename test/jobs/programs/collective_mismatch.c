/* collective_mismatch ODD_RANK ITEMS ODD_ITEMS COLLECTIVE...
 *
 * Erroneous calls, in which one rank's blocks have another length than the others'. Each buffer
 * ends at a page that cannot be touched, so an overrun kills the rank. Rank 0 prints how many ranks
 * each call gave an error. With FATAL set, the default error handler stays. */
#include "each_collective.h"

#include <sys/mman.h>
#include <unistd.h>

static buffer guarded(int items, int blocks)
{
    size_t page = (size_t)getpagesize(), bytes = (size_t)items * (size_t)blocks * sizeof(int);
    size_t room = (bytes / page + 1) * page;
    char *start =
        mmap(NULL, room + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(start != MAP_FAILED && mprotect(start + room, page, PROT_NONE) == 0);
    return buffer_of(start + room - bytes, items, MPI_INT);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    EXPECT(argc > 4);
    int rank = rank_in(MPI_COMM_WORLD);
    int items = (int)strtol(argv[rank == strtol(argv[1], NULL, 10) ? 3 : 2], NULL, 10);
    for (int at = 4; at < argc; at++) {
        call it = {.kind = collective_named(argv[at]), .op = MPI_SUM};
        MPI_Comm_dup(MPI_COMM_WORLD, &it.comm);
        if (!getenv("FATAL"))
            MPI_Comm_set_errhandler(it.comm, MPI_ERRORS_RETURN);
        it.sent = guarded(items, blocks_sent(&it));
        it.received = guarded(items, blocks_received(&it));
        int errors = begin_call(&it) != MPI_SUCCESS;
        MPI_Allreduce(MPI_IN_PLACE, &errors, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        if (rank == 0)
            printf("%s %d\n", argv[at], errors);
        fflush(stdout);
    }
    return MPI_Finalize();
}
