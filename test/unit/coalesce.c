/* A stream of small messages shares packets, and all of it arrives while its sender is away. An
 * exchange of them shares none. */
#include "../support/net_pair.h"

#define EXCHANGES 200

static bool is_coalescing;
static int acknowledgements;
static atomic_int *streamed;

static void watch_coalesce(em_stream *stream, bool is_on)
{
    is_coalescing = is_on;
    em_wire_tcp.coalesce(stream, is_on);
}

static void watch_acknowledge(em_stream *stream)
{
    acknowledgements++;
    em_wire_tcp.acknowledge(stream);
}

static void exchange(void)
{
    for (int i = 0; i < EXCHANGES; i++) {
        await_messages(i + own_rank);
        send_message(DIRECT, 8);
        CHECK(!is_coalescing);
    }
}

static void stream_and_leave(void)
{
    await_messages(EXCHANGES);
    while (!is_coalescing)
        send_message(DIRECT, 8);
    for (int i = 0; i < 3; i++)
        send_message(DIRECT, 8);
    *streamed = (int)messages_sent;
    while (*(volatile int *)&ranks[1].received < *streamed)
        rest();
    await_messages(EXCHANGES + 1);
    CHECK(!is_coalescing && acknowledgements == 0);
}

static void take_stream_and_answer(void)
{
    while (*streamed == 0 || ranks[1].received < *streamed)
        make_progress();
    CHECK(acknowledgements > 0);
    send_message(DIRECT, 8);
}

static void act(void)
{
    exchange();
    CHECK(acknowledgements == 0);
    (own_rank == 0 ? stream_and_leave : take_stream_and_answer)();
}

int main(void)
{
    em_wire_type wire = em_wire_tcp;
    wire.coalesce = watch_coalesce;
    wire.acknowledge = watch_acknowledge;
    streamed = shared_memory(sizeof *streamed);
    CHECK(run_pair(pair_config(&wire), act, -1) && both_finished());
    return 0;
}
