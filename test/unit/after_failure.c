/* Ending a job runs the program's exit handlers, which may call MPI. They must not read on. */
#include "../support/faulty_wire.h"
#include "net/failure.h"

#define FIRST_MESSAGE_FRAME 2

static bool is_control;

static void poll_from_exit_handler(void *context, em_net_failure cause, const char *text)
{
    (void)context, (void)cause;
    if (ranks[own_rank].failure.text[0] == '\0') {
        (void)em_fail(&ranks[own_rank].failure, "%s", text);
        if (is_control)
            em_net_forbidden = NULL;
        close(STDERR_FILENO);
        em_net_progress(net);
    }
    ranks[own_rank].finished = true;
    _exit(0);
}

static void send_a_bad_record(void)
{
    fault.frame = own_rank == 0 ? FIRST_MESSAGE_FRAME : -1;
    fault.action = own_rank == 0 ? FLIP : NO_FAULT;
    fault.argument = -1;
    if (own_rank == 0)
        send_message(DIRECT, 100);
    await_messages(1);
}

static bool reads_on(void)
{
    em_net_config config = pair_config(wrap_wire(&em_wire_tcp));
    config.callbacks.fail = poll_from_exit_handler;
    (void)run_pair(config, send_a_bad_record, 1);
    CHECK(strstr(ranks[1].failure.text, "authentication failed") && ranks[1].received == 0);
    return ranks[1].finished;
}

int main(void)
{
    CHECK(!reads_on());
    is_control = true;
    CHECK(reads_on());
    return 0;
}
