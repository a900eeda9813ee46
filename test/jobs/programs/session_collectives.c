/* The engine's collectives in a program that has only sessions: three rounds of them, each on a
 * different subgroup of five ranks, of which the first is on one host in a layout of 3 and 2. */
#include "algorithms.h"

static void try_each_form(MPI_Comm comm)
{
    enum { COUNT = 40000 };
    static int values[COUNT];
    int size = size_of(comm);
    for (form how = 0; how < FORM_COUNT; how++) {
        for (int i = 0; i < COUNT; i++)
            values[i] = rank_in(comm) == 1 ? i : -1;
        CALL_IN_ANY_FORM(how, Bcast, Ibcast, values, COUNT, MPI_INT, 1, comm);
        allreduce_as(how, MPI_IN_PLACE, values, COUNT, MPI_INT, MPI_SUM, comm);
        CALL_AS(how, Barrier, Ibarrier, comm);
        bool is_right = true;
        for (int i = 0; i < COUNT; i++)
            is_right &= values[i] == size * i;
        EXPECT(is_right);
    }
}

int main(void)
{
    static const int members[][3] = {{2, 0, 1}, {1, 4, 2}, {3, 4, 0}};
    int me = -1;
    for (int round = 0; round < COUNT_OF(members); round++) {
        MPI_Session session;
        MPI_Group world, group;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
        MPI_Group_rank(world, &me);
        MPI_Group_incl(world, COUNT_OF(members[round]), members[round], &group);
        int place;
        MPI_Group_rank(group, &place);
        if (place != MPI_UNDEFINED) {
            MPI_Comm comm;
            MPI_Comm_create_from_group(group, "part", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
            try_each_form(comm);
            MPI_Comm_free(&comm);
        }
        MPI_Group_free(&group);
        MPI_Group_free(&world);
        MPI_Session_finalize(&session);
    }
    if (me == 0)
        puts("done");
    return 0;
}
