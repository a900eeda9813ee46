/* Usage: allreduce_costs BYTES...
 * Prints, for each algorithm, size and rank: those three, then the steps that one call took and the
 * bytes that it sealed, opened and forwarded. */
#include "algorithms.h"

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    counter counters[] = {{.name = "encrypt_coll_steps"},
                          {.name = "encrypt_coll_bytes_sealed"},
                          {.name = "encrypt_coll_bytes_opened"},
                          {.name = "encrypt_coll_bytes_forwarded"}};
    int me = rank_in(MPI_COMM_WORLD), size = size_of(MPI_COMM_WORLD);
    long long costs[4], (*all)[4] = malloc((size_t)size * sizeof costs);
    for (int a = 1; a < COUNT_OF(algorithms); a++) {
        use_algorithm(algorithms[a]);
        /* The first call may also share a group secret. */
        MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        for (int s = 1; s < argc; s++) {
            int bytes = (int)strtol(argv[s], NULL, 10);
            void *data = calloc((size_t)bytes, 1);
            for (int i = 0; i < 4; i++)
                costs[i] = -read_counter(&counters[i]);
            MPI_Allreduce(MPI_IN_PLACE, data, bytes / 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
            for (int i = 0; i < 4; i++)
                costs[i] += read_counter(&counters[i]);
            free(data);
            MPI_Gather(costs, 4, MPI_LONG_LONG, all, 4, MPI_LONG_LONG, 0, MPI_COMM_WORLD);
            for (int r = 0; me == 0 && r < size; r++)
                printf("%s %d %d %lld %lld %lld %lld\n", algorithms[a], bytes, r, all[r][0],
                       all[r][1], all[r][2], all[r][3]);
        }
    }
    free(all);
    return MPI_Finalize();
}
