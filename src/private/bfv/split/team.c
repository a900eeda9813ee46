#include "private/bfv/split/team.h"

static int alltoall(void *comm, const uint64_t *from, em_bfv_pieces sent, uint64_t *to,
                    em_bfv_pieces received)
{
    return MPI_Alltoallv(from, sent.counts, sent.offsets, MPI_UINT64_T, to, received.counts,
                         received.offsets, MPI_UINT64_T, *(MPI_Comm *)comm);
}

em_bfv_team em_bfv_team_of(MPI_Comm *comm)
{
    em_bfv_team team = {.alltoall = alltoall, .link = comm};
    MPI_Comm_rank(*comm, &team.place.rank);
    MPI_Comm_size(*comm, &team.place.ranks);
    return team;
}
