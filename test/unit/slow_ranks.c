/* Ranks that compute between their polls, for longer than a listener's time limit, still connect.
 */
#include <errno.h>

#include "../support/net_pair.h"

#define RESET_STREAMS 2
#define ABSENCE_MICROSECONDS (1100 * 1000)

static int slow_rank;

/* On a real network a hello waits for the next poll, and by then the listener may have reset the
 * stream. The loopback interface does neither, so the first streams play it. */
static ssize_t send_or_reset(em_stream *stream, const void *bytes, size_t size)
{
    static int hellos;
    if (size != EM_HELLO_BYTES || hellos == 2 * RESET_STREAMS)
        return em_wire_tcp.send(stream, bytes, size);
    errno = EPIPE;
    return hellos++ % 2 ? -1 : 0;
}

static void converse(void)
{
    message_header header = {0, DIRECT, MARKER};
    if (own_rank == 0)
        em_net_send(net, em_in_own_job(1),
                    &(em_message){.handler = 42, .header = &header, .header_size = sizeof header});
    while (own_rank == 0 ? em_net_is_sending(net) : ranks[1].received == 0) {
        if (own_rank == slow_rank)
            usleep(ABSENCE_MICROSECONDS);
        make_progress();
    }
}

/* Cases mostly sleep, so they run at once. */
static pid_t start_case(const em_wire_type *wire, int slow)
{
    pid_t pid = fork();
    CHECK(pid >= 0);
    if (pid > 0)
        return pid;
    slow_rank = slow;
    em_net_config config = pair_config(wire);
    config.wire_options.timeout_seconds = 1;
    CHECK(run_pair(config, converse, -1) && both_finished() && ranks[1].received == 1);
    _exit(0);
}

int main(void)
{
    em_wire_type distant = em_wire_tcp;
    distant.send = send_or_reset;
    pid_t cases[] = {start_case(&em_wire_tcp, 0), start_case(&em_wire_tcp, 1),
                     start_case(&distant, 0)};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        int status;
        CHECK(waitpid(cases[i], &status, 0) > 0 && status == 0);
    }
    return 0;
}
