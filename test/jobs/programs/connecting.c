/* Jobs that were started apart. Each rank prints "connected" or its error.
 *
 *   connecting accept|connect FILE [TIMEOUT]   the port's name passes through FILE
 *   connecting serve|visit                     it is published
 *   connecting join DESCRIPTOR                 of a connected socket
 *   connecting accept FILE 0 crash             the job is killed after it has disconnected
 */
#include <signal.h>

#include "meeting.h"

static int serve(MPI_Comm *other)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Publish_name("../service", MPI_INFO_NULL, port);
    int error = MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, other);
    MPI_Unpublish_name("../service", MPI_INFO_NULL, port);
    return error;
}

static int visit(MPI_Comm *other)
{
    char port[MPI_MAX_PORT_NAME];
    while (MPI_Lookup_name("../service", MPI_INFO_NULL, port) != MPI_SUCCESS)
        usleep(10000);
    return MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, other);
}

static int meet(int count, char **words, MPI_Comm *other)
{
    MPI_Info info = info_of("timeout", count > 3 ? words[3] : NULL);
    if (strcmp(words[1], "accept") == 0)
        return accept_by_file(words[2], info, other);
    if (strcmp(words[1], "connect") == 0)
        return connect_by_file(words[2], info, other);
    if (strcmp(words[1], "join") == 0)
        return MPI_Comm_join((int)strtol(words[2], NULL, 10), other);
    return strcmp(words[1], "serve") == 0 ? serve(other) : visit(other);
}

int main(int argc, char **argv)
{
    MPI_Comm other;
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    if (!show_error(meet(argc, argv, &other))) {
        talk(other);
        MPI_Comm_disconnect(&other);
        if (argc > 4)
            raise(SIGKILL);
        fputs("connected\n", stdout);
    }
    return MPI_Finalize();
}
