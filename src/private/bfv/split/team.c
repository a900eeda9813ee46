#include "private/bfv/split/team.h"

static int alltoall(void *comm, const uint64_t *from, em_bfv_pieces sent, uint64_t *to,
                    em_bfv_pieces received)
{
    return MPI_Alltoallv(from, sent.counts, sent.offsets, MPI_UINT64_T, to, received.counts,
                         received.offsets, MPI_UINT64_T, *(MPI_Comm *)comm);
}

static int ranks_on_host(MPI_Comm comm)
{
    MPI_Comm host = MPI_COMM_NULL;
    int ranks = 0;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &ranks);
    MPI_Comm_free(&host);
    return ranks;
}

em_bfv_team em_bfv_team_of(MPI_Comm *comm)
{
    em_bfv_team team = {.alltoall = alltoall, .link = comm};
    MPI_Comm_rank(*comm, &team.place.rank);
    MPI_Comm_size(*comm, &team.place.ranks);
    team.spans_hosts = ranks_on_host(*comm) < team.place.ranks;
    return team;
}
