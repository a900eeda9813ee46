/* Three hospitals' mean stay, over the patients in a range of ages that only the first knows.
 *
 *   mpicc private_statistics.c -lempich -lm -o private_statistics
 *   mpiexec -n 2 ./private_statistics roster alice.identity 40 65      # the first party
 *   mpiexec -n 2 ./private_statistics roster bob.identity              # each of the others
 *
 * The first party learns three totals. Nobody learns who passed the filter, and the others learn
 * neither the range nor the totals. The records are made up, and their numbers are public. */
#include <empich.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { HOSPITALS = 3, RECORDS = 10000, ANALYST = 0 };

static EMPICH_Federation federation;

/* Every hospital's values in one vector. Only the owner's are read in each call. */
static EMPICH_Share pool(const void *own, MPI_Datatype type)
{
    EMPICH_Share parts[HOSPITALS], whole;
    for (int owner = 0; owner < HOSPITALS; owner++)
        EMPICH_Share_input(own, RECORDS, type, owner, federation, &parts[owner]);
    EMPICH_Share_concatenate(HOSPITALS, parts, &whole);
    for (int owner = 0; owner < HOSPITALS; owner++)
        EMPICH_Share_free(&parts[owner]);
    return whole;
}

/* The analyst's number, once for each record. */
static EMPICH_Share spread(int64_t number)
{
    EMPICH_Share one, many;
    EMPICH_Share_input(&number, 1, MPI_INT64_T, ANALYST, federation, &one);
    EMPICH_Share_tile(one, HOSPITALS * RECORDS, &many);
    EMPICH_Share_free(&one);
    return many;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (argc != 3 && argc != 5) {
        fprintf(stderr, "Usage: %s ROSTER IDENTITY [YOUNGEST OLDEST]\n", argv[0]);
        MPI_Abort(MPI_COMM_WORLD, 2);
    }
    int party, rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    EMPICH_Federation_join(MPI_COMM_WORLD, argv[1], argv[2], MPI_INFO_NULL, &federation);
    EMPICH_Federation_party(federation, &party, NULL);

    static int64_t own_ages[RECORDS];
    static double own_stays[RECORDS];
    for (int i = 0; i < RECORDS; i++) {
        own_ages[i] = 18 + (i * 37 + party * 11) % 75;
        own_stays[i] = (double)own_ages[i] / 16 + (i + party) % 7 * 0.5;
    }
    EMPICH_Share ages = pool(own_ages, MPI_INT64_T), stays = pool(own_stays, MPI_DOUBLE);
    EMPICH_Share too_young = spread((argc == 5 ? strtol(argv[3], NULL, 10) : 0) - 1);
    EMPICH_Share too_old = spread((argc == 5 ? strtol(argv[4], NULL, 10) : 150) + 1);

    EMPICH_Share above, below, passes, kept, count, sum, squares;
    EMPICH_Share_less(too_young, ages, &above);
    EMPICH_Share_less(ages, too_old, &below);
    EMPICH_Share_multiply(above, below, &passes);
    EMPICH_Share_multiply(passes, stays, &kept);
    EMPICH_Share_sum(passes, &count);
    EMPICH_Share_sum(kept, &sum);
    EMPICH_Share_dot(kept, kept, &squares);

    int64_t patients = 0;
    double days = 0, squared_days = 0;
    EMPICH_Share_reveal(count, ANALYST, &patients);
    EMPICH_Share_reveal(sum, ANALYST, &days);
    EMPICH_Share_reveal(squares, ANALYST, &squared_days);
    if (party == ANALYST && rank == 0 && patients == 0) {
        puts("no patients");
    } else if (party == ANALYST && rank == 0) {
        double mean = days / (double)patients;
        printf("%lld patients stayed %.3f days on average, with a deviation of %.3f\n",
               (long long)patients, mean, sqrt(squared_days / (double)patients - mean * mean));
    }

    EMPICH_Share all[] = {ages,   stays, too_young, too_old, above,  below,
                          passes, kept,  count,     sum,     squares};
    for (size_t i = 0; i < sizeof all / sizeof(EMPICH_Share); i++)
        EMPICH_Share_free(&all[i]);
    EMPICH_Federation_leave(&federation);
    MPI_Finalize();
    return 0;
}
