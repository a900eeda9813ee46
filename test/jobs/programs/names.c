/* Rank 0 publishes a short port and one of the greatest length, and rank 1 looks them up. An
 * argument names a service that must then be unknown. */
#include <mpi.h>
#include <string.h>

#include "../../support/check.h"

static void publish_and_find(int rank, const char *service, const char *port)
{
    char found[MPI_MAX_PORT_NAME];
    if (rank == 0)
        MPI_Publish_name(service, MPI_INFO_NULL, port);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        MPI_Lookup_name(service, MPI_INFO_NULL, found);
        CHECK(strcmp(found, port) == 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Unpublish_name(service, MPI_INFO_NULL, port);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void expect_unknown(const char *service)
{
    int class;
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Error_class(MPI_Lookup_name(service, MPI_INFO_NULL, port), &class);
    CHECK(class == MPI_ERR_NAME);
    MPI_Error_class(MPI_Unpublish_name(service, MPI_INFO_NULL, "secret-port"), &class);
    CHECK(class == MPI_ERR_SERVICE);
}

int main(int argc, char **argv)
{
    int rank;
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    publish_and_find(rank, "secret-service", "secret-port");
    publish_and_find(rank, "secret-service", memset(port, 'p', sizeof port - 1));
    if (argc > 1)
        expect_unknown(argv[1]);
    if (rank == 0)
        puts("done");
    MPI_Finalize();
    return 0;
}
