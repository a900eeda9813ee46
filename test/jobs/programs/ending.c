/* ending HOW [RANK]: a job that ends in the named way, which RANK brings about. */
#include "pattern.h"
#include "session.h"

#include <signal.h>
#include <unistd.h>

static bool is_leaving_early;

static void finalize(void)
{
    if (!is_leaving_early)
        MPI_Finalize();
}

/* Each round sends a message of a million bytes between the first two ranks. */
static void three_sessions(bool is_last_killed)
{
    static char bytes[1000000];
    for (int round = 0, rank; round < 3; round++) {
        MPI_Session session;
        MPI_Comm comm = start_session(&session);
        MPI_Comm_rank(comm, &rank);
        if (round == 2 && is_last_killed && rank == 0)
            raise(SIGKILL);
        if (rank == 0)
            MPI_Send(bytes, sizeof bytes, MPI_BYTE, 1, 0, comm);
        else
            MPI_Recv(bytes, sizeof bytes, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
        MPI_Comm_free(&comm);
        MPI_Session_finalize(&session);
    }
}

static void break_down(const char *how)
{
    is_leaving_early = true;
    if (strcmp(how, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 7);
    if (strcmp(how, "error") == 0)
        MPI_Send(NULL, 0, MPI_INT, -5, 0, MPI_COMM_WORLD);
    if (strcmp(how, "exit") == 0)
        exit(7);
    if (strcmp(how, "kill") == 0)
        raise(SIGKILL);
}

int main(int argc, char **argv)
{
    int rank;
    const char *how = argv[1];
    if (strstr(how, "sessions")) {
        three_sessions(strstr(how, "kill"));
        return 0;
    }
    /* None of this may count as a failure, or move the report. */
    atexit(finalize);
    MPI_Init(NULL, NULL);
    EXPECT(chdir("/") == 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (argc > 2 && rank == strtol(argv[2], NULL, 10))
        break_down(how);
    MPI_Barrier(MPI_COMM_WORLD);
    return 0;
}
