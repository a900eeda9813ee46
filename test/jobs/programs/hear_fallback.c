/* Calls that HEAR cannot serve, then one that it can, with what each must give. */
#include <complex.h>

#include "pattern.h"

static void add_longs(void *in, void *inout, int *count, MPI_Datatype *type)
{
    MPI_Reduce_local(in, inout, *count, *type, MPI_SUM);
}

static void reduce(void *value, MPI_Datatype type, MPI_Op op)
{
    MPI_Allreduce(MPI_IN_PLACE, value, 1, type, op, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    long largest = rank, bits = 1L << rank, by_user = 1, sum = 1;
    MPI_Op user_op;
    MPI_Op_create(add_longs, 1, &user_op);
    reduce(&largest, MPI_LONG, MPI_MAX);
    reduce(&bits, MPI_LONG, MPI_BOR);
    reduce(&by_user, MPI_LONG, user_op);
    MPI_Op_free(&user_op);
    EXPECT(largest == ranks - 1 && bits == (1L << ranks) - 1 && by_user == ranks);

    long double wide = 0.5;
    double complex turned = rank < 2 ? I : 1;
    reduce(&wide, MPI_LONG_DOUBLE, MPI_SUM);
    reduce(&turned, MPI_C_DOUBLE_COMPLEX, MPI_PROD);
    EXPECT(wide == 0.5 * ranks && turned == -1);

    reduce(&sum, MPI_LONG, MPI_SUM);
    EXPECT(sum == ranks);
    MPI_Finalize();
    return 0;
}
