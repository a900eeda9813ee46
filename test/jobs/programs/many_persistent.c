/* Starts more tiny persistent MPI_Alltoallv requests at once than a rank has slots. Each rank
 * prints how much its peak resident memory grew. */
#include "each_collective.h"

#include <sys/prctl.h>

enum { REQUESTS = 500 };

int main(int argc, char **argv)
{
    /* Huge pages would make the untouched part of each buffer resident. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    MPI_Init(&argc, &argv);
    int ranks = size_of(MPI_COMM_WORLD), rank = rank_in(MPI_COMM_WORLD);
    int ones[ranks], places[ranks], sent[ranks], received[REQUESTS][ranks];
    for (int other = 0; other < ranks; other++)
        ones[other] = 1, places[other] = other, sent[other] = rank * ranks + other;
    MPI_Request requests[REQUESTS];
    MPI_Status statuses[REQUESTS];
    for (int i = 0; i < REQUESTS; i++)
        MPI_Alltoallv_init(sent, ones, places, MPI_INT, received[i], ones, places, MPI_INT,
                           MPI_COMM_WORLD, MPI_INFO_NULL, &requests[i]);
    long before = status_kib("VmRSS:");
    MPI_Startall(REQUESTS, requests);
    MPI_Waitall(REQUESTS, requests, statuses);
    printf("rank %d grew %ld KiB\n", rank, status_kib("VmHWM:") - before);
    for (int i = 0; i < REQUESTS; i++) {
        for (int other = 0; other < ranks; other++)
            EXPECT(received[i][other] == other * ranks + rank);
        MPI_Request_free(&requests[i]);
    }
    return MPI_Finalize();
}
