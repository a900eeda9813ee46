#include "pm/ending.h"

#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <unistd.h>

#include "pm/complain.h"

#define DRAIN_ROUNDS 30
#define DRAIN_ROUND_MICROSECONDS 10000

static bool is_aborting;
static int abort_code;

void em_mpiexec_note_abort(int exit_code)
{
    is_aborting = true;
    abort_code = exit_code;
}

void em_mpiexec_lose_proxy(const char *host)
{
    if (is_aborting)
        exit(abort_code);
    em_give_up("mpiexec has lost its proxy on host %s, and ends the job. The proxy was killed, or "
               "the host or the network failed",
               host);
}

void em_mpiexec_take_attendance(int starts, int ended_rank, const char *host)
{
    static int most_starts, fewest_at_end = INT_MAX, absent_rank;
    static const char *absent_host;
    if (ended_rank >= 0 && starts < fewest_at_end) {
        fewest_at_end = starts;
        absent_rank = ended_rank;
        absent_host = host;
    }
    if (starts > most_starts)
        most_starts = starts;
    if (most_starts > fewest_at_end)
        em_give_up("rank %d ended without starting MPI, on host %s, and other ranks would wait for "
                   "it for ever. Look for its own error message, and check that every rank runs "
                   "an MPI program",
                   absent_rank, absent_host);
}

/* Returns false once `from` has ended. */
static bool copy_waiting_bytes(int from, int to)
{
    char bytes[1 << 16];
    struct pollfd waiting = {.fd = from, .events = POLLIN};
    if (poll(&waiting, 1, 0) <= 0)
        return from >= 0;
    ssize_t size = read(from, bytes, sizeof bytes);
    return size > 0 && write(to, bytes, (size_t)size) >= 0;
}

void em_mpiexec_drain(const int *fds, int count)
{
    for (int round = 0; round < DRAIN_ROUNDS; round++) {
        bool open = false;
        for (int i = 0; i < count; i++)
            open |= copy_waiting_bytes(fds[i], i % 2 ? STDERR_FILENO : STDOUT_FILENO);
        if (!open)
            return;
        usleep(DRAIN_ROUND_MICROSECONDS);
    }
}
