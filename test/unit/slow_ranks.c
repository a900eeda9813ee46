/* Ranks that compute between their polls, for longer than a listener's patience, still connect. */
#include "net_pair.h"

#define ABSENCE_MICROSECONDS (1100 * 1000)

static int slow_rank;

static void converse(void)
{
    message_header header = {0, DIRECT, MARKER};
    if (own_rank == 0)
        em_net_send(1,
                    &(em_message){.handler = 42, .header = &header, .header_size = sizeof header});
    while (own_rank == 0 ? em_net_is_sending() : ranks[1].received == 0) {
        if (own_rank == slow_rank)
            usleep(ABSENCE_MICROSECONDS);
        make_progress();
    }
}

int main(void)
{
    em_net_config config = pair_config(&em_wire_tcp);
    config.wire_options.timeout_seconds = 1;
    for (slow_rank = 0; slow_rank < 2; slow_rank++)
        CHECK(run_pair(config, converse, -1) && both_finished() && ranks[1].received == 1);
    return 0;
}
