/* The program that the launcher's tests start: launched HOW [FILE]
 *
 * HOW is init, thread, session, or sessions (two, one after the other). Each rank adds its number
 * to a sum and prints one line. With FILE, the ranks then wait for it to exist and sum again.
 * SIGUSR2 makes a rank exit with status 5. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "session.h"

static void fail(int signal_number)
{
    (void)signal_number;
    _exit(5);
}

static void sum(MPI_Comm comm, const char *word)
{
    int rank, size, total;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Allreduce(&rank, &total, 1, MPI_INT, MPI_SUM, comm);
    printf("%s rank=%d size=%d sum=%d pid=%d\n", word, rank, size, total, (int)getpid());
    fflush(stdout);
}

static void work(MPI_Comm comm, const char *file)
{
    sum(comm, "ready");
    if (!file)
        return;
    while (access(file, F_OK) != 0)
        usleep(20000);
    sum(comm, "done");
}

static void work_in_session(const char *file)
{
    MPI_Session session;
    MPI_Comm comm = start_session(&session);
    work(comm, file);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

int main(int argc, char **argv)
{
    const char *how = argv[1], *file = argc > 2 ? argv[2] : NULL;
    (void)signal(SIGUSR2, fail);
    if (strncmp(how, "session", 7) == 0) {
        work_in_session(file);
        if (strcmp(how, "sessions") == 0)
            work_in_session(file);
        return 0;
    }
    int provided;
    if (strcmp(how, "thread") == 0)
        MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    else
        MPI_Init(NULL, NULL);
    work(MPI_COMM_WORLD, file);
    MPI_Finalize();
    return 0;
}
