/* A job that fails: failing HOW WHO [LINES]
 *
 * WHO is a rank, or "all". The others wait for a message that never comes. A failing rank first
 * prints LINES numbered lines, and "rank R fails" on standard error. HOW is
 *
 *   abort:CODE   MPI_Abort on the world        error        a fatal error on the world
 *   pair:CODE    the same on ranks 0 and 1     pair-error   the same on ranks 0 and 1
 *   exit:CODE    _exit                         signal:N     raise
 *   late:CODE    MPI_Finalize, then _exit; the others finalise, wait for it to go, and print "late"
 *
 * With the two on a pair, the others stay outside MPI, where no message can reach them. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int starts(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static int leave_late(int fails, int pid, int code)
{
    MPI_Finalize();
    if (fails)
        _exit(code);
    while (kill(pid, 0) == 0)
        usleep(1000);
    puts("late");
    return 0;
}

int main(int argc, char **argv)
{
    const char *how = argv[1], *colon = strchr(how, ':');
    int rank, size, code = colon ? (int)strtol(colon + 1, NULL, 10) : 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int who = (int)strtol(argv[2], NULL, 10), fails = strcmp(argv[2], "all") == 0 || who == rank;
    int pid = getpid();
    MPI_Comm comm = MPI_COMM_WORLD;
    if (starts(how, "pair"))
        MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &comm);
    MPI_Bcast(&pid, 1, MPI_INT, who, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    if (starts(how, "late"))
        return leave_late(fails, pid, code);
    while (!fails && starts(how, "pair"))
        pause();
    if (!fails)
        MPI_Recv(NULL, 0, MPI_INT, who, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    for (long line = 0; argc > 3 && line < strtol(argv[3], NULL, 10); line++)
        printf("%ld\n", line);
    fflush(stdout);
    fprintf(stderr, "rank %d fails\n", rank);
    if (starts(how, "exit"))
        _exit(code);
    if (starts(how, "signal"))
        raise(code);
    if (strstr(how, "error"))
        MPI_Send(NULL, 0, MPI_INT, size, 0, comm);
    MPI_Abort(comm, code);
    puts("went on");
    return 0;
}
