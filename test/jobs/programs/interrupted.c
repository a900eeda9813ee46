/* Three ranks on three hosts, which pause at a chosen moment so that a test can interrupt them.
 * Ranks 1 and 2 exchange messages; they have no connection from the start-up.
 *
 *   interrupted MOMENT
 *
 * Each rank prints "paused", and goes on once the file "go" exists. The moments are:
 *
 *   init       before MPI_Init
 *   accept     inside it, where rank 2 stops itself as its parent's connection comes in; no pause
 *   contact    before the first message
 *   answer     after rank 1 has begun to send it, and before rank 2 has seen that
 *   idle       between two messages; the second waits for the file "over"
 *   transfer   in the middle of a large message
 *   finalize   before MPI_Finalize
 */
#include <errno.h>
#include <mpi.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../support/check.h"

#define LARGE (8 << 20)
#define POLL_MICROSECONDS 5000

static const char *moment;
static int rank;
static _Atomic bool has_started;
static unsigned char out[LARGE], in[LARGE];

static bool is_moment(const char *name)
{
    return strcmp(moment, name) == 0;
}

static int accept_or_stop(int listener, void *address, void *size, int flags)
{
    static bool has_stopped;
    if (is_moment("accept") && rank == 2 && !has_stopped) {
        has_stopped = true;
        printf("stopping %d\n", (int)getpid());
        raise(SIGSTOP);
    }
    return (int)syscall(SYS_accept4, listener, address, size, flags);
}

/* These two replace the C library's: the tcp wire calls one, and UCX the other. */
int accept4(int listener, void *address, void *size, int flags)
{
    /* The service thread would answer during the pause. */
    errno = EAGAIN;
    if (is_moment("answer") && has_started && access("go", F_OK) != 0)
        return -1;
    return accept_or_stop(listener, address, size, flags);
}

int accept(int listener, void *address, void *size)
{
    return accept_or_stop(listener, address, size, 0);
}

static void await_file(const char *name)
{
    while (access(name, F_OK) != 0)
        usleep(POLL_MICROSECONDS);
}

static void pause_at(const char *name)
{
    if (!is_moment(name))
        return;
    fputs("paused\n", stdout); /* in one write, unlike puts */
    await_file("go");
}

/* Sleeps between its polls, so that many of these jobs can share a machine. */
static bool poll_requests(MPI_Request *requests, int count)
{
    int done;
    MPI_Status statuses[2];
    MPI_Testall(count, requests, &done, statuses);
    if (!done)
        usleep(POLL_MICROSECONDS);
    return done;
}

static void exchange(int size)
{
    int peer = rank == 0 ? MPI_PROC_NULL : 3 - rank;
    MPI_Request requests[2];
    memset(out, rank, (size_t)size);
    memset(in, 0, (size_t)size);
    if (rank != 1 && size < LARGE)
        pause_at("answer");
    MPI_Irecv(in, size, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(out, size, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[1]);
    if (rank == 1 && size < LARGE && !poll_requests(requests, 2))
        pause_at("answer");
    if (size == LARGE) {
        while (!in[0] && !poll_requests(requests, 2))
            continue;
        pause_at("transfer");
    }
    while (!poll_requests(requests, 2))
        continue;
    for (int i = 0; i < size && rank > 0; i++)
        CHECK(in[i] == peer);
}

static void barrier(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    while (!poll_requests(&request, 1))
        continue;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2 && setvbuf(stdout, NULL, _IOLBF, 0) == 0);
    moment = argv[1];
    char host[16];
    CHECK(gethostname(host, sizeof host) == 0);
    rank = host[strlen("host")] - '1';
    pause_at("init");
    MPI_Init(NULL, NULL);
    has_started = true;
    pause_at("contact");
    exchange(1);
    if (is_moment("idle")) {
        barrier();
        pause_at("idle");
        await_file("over");
    }
    exchange(LARGE);
    barrier();
    pause_at("finalize");
    MPI_Finalize();
    CHECK(rank != 2 || fclose(fopen("finished", "w")) == 0);
    return 0;
}
