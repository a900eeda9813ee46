/* The loop that private_calls.py times beside its own. */
#include <empich.h>

void em_repeat_allreduce(const void *values, void *total, MPI_Count count, MPI_Datatype type,
                         EMPICH_Federation federation, long iterations)
{
    for (long i = 0; i < iterations; i++)
        EMPICH_Allreduce(values, total, count, type, MPI_SUM, federation);
}
