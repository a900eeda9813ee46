#include "private/federation/ranks.h"

#include "private/federation/background.h"

typedef struct {
    void *values;
    int count;
    MPI_Datatype type;
    MPI_Op op;
} reduction;

static int start_reduction(const em_federation *federation, void *argument, MPI_Request *request)
{
    const reduction *what = argument;
    return MPI_Iallreduce(MPI_IN_PLACE, what->values, what->count, what->type, what->op,
                          federation->comm, request);
}

static int reduce(const em_federation *federation, reduction what)
{
    return federation->ranks == 1 ? MPI_SUCCESS : em_run_errand(federation, start_reduction, &what);
}

int em_ranks_add(const em_federation *federation, uint64_t *words, int count)
{
    return reduce(federation, (reduction){words, count, MPI_UINT64_T, MPI_SUM});
}

/* If MPI fails, its handler has been called, and each rank keeps what it has. */
int em_ranks_choose_failure(const em_federation *federation, int weight, em_failure *failure)
{
    int chosen[2] = {weight, federation->rank};
    if (reduce(federation, (reduction){chosen, 1, MPI_2INT, MPI_MAXLOC}) || chosen[0] == 0)
        return weight;
    em_failure shared = chosen[1] == federation->rank ? *failure : (em_failure){0};
    if (reduce(federation, (reduction){&shared, sizeof shared, MPI_BYTE, MPI_BOR}))
        return weight;
    *failure = shared;
    return chosen[0];
}

bool em_ranks_are_well(const em_federation *federation, em_failure *failure)
{
    return em_ranks_choose_failure(federation, failure->error_class != MPI_SUCCESS, failure) == 0;
}
