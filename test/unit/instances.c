/* Networks are instances: two ranks live in this one process, on each wire, and each callback gets
 * its own network's context. Also the rule that lets a network do without further buffers. */
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../support/net_pair.h"

typedef struct {
    em_net *net;
    em_address address;
    int heard;
} end;

static end ends[2];

static void count_message(void *context, em_peer_id from, int handler, void *header, void *payload,
                          size_t size)
{
    (void)header;
    CHECK(context == &ends[handler] && from.job == EM_OWN_JOB && from.rank == 1 - handler);
    CHECK(size == sizeof MARKER && strcmp(payload, MARKER) == 0);
    ends[handler].heard++;
}

static void locate_end(void *context, em_peer_id peer, em_location *location)
{
    CHECK(context == &ends[1 - peer.rank]);
    *location = (em_location){.address = ends[peer.rank].address};
}

static void test_two_networks(const em_wire_type *wire_type)
{
    em_net_config config = pair_config(wire_type);
    config.callbacks.deliver = count_message;
    config.callbacks.locate = locate_end;
    for (config.rank = 0; config.rank < 2; config.rank++) {
        end *own = config.context = &ends[config.rank];
        em_error error;
        *own = (end){0};
        CHECK((own->net = em_net_start(&config, &own->address, &error)));
    }
    for (int i = 0; i < 3; i++) {
        em_message message = {.handler = i % 2, .payload = MARKER, .size = sizeof MARKER};
        em_net_send(ends[1 - i % 2].net, em_in_own_job(i % 2), &message);
    }
    while (ends[0].heard < 2 || ends[1].heard < 1) {
        em_net_progress(ends[0].net);
        em_net_progress(ends[1].net);
    }
    CHECK(em_net_count(ends[0].net).sealed < em_net_count(ends[1].net).sealed);
}

static void test_each_direction_keeps_a_buffer(void)
{
    em_buffer_pool pool = {0};
    struct rlimit usual;
    CHECK(em_buffer_pool_start(&pool) && getrlimit(RLIMIT_AS, &usual) == 0);
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){0, usual.rlim_max}) == 0);
    for (em_direction first = EM_SENDING; first < EM_DIRECTIONS; first++) {
        em_buffer *one = em_buffer_take(&pool, first);
        CHECK(one && !em_buffer_take(&pool, first));
        em_buffer *other = em_buffer_take(&pool, !first);
        CHECK(other && !em_buffer_take(&pool, !first));
        em_buffer_release(&pool, &one);
        CHECK(!em_buffer_take(&pool, !first));
        em_buffer_release(&pool, &other);
    }
    CHECK(!em_buffer_pool_start(&(em_buffer_pool){0}) && setrlimit(RLIMIT_AS, &usual) == 0);
    em_buffer *buffers[] = {em_buffer_take(&pool, EM_SENDING), em_buffer_take(&pool, EM_SENDING)};
    CHECK(buffers[0] && buffers[1]);
    em_buffer_release(&pool, &buffers[0]);
    em_buffer_release(&pool, &buffers[1]);
    em_buffer_pool_stop(&pool);
    CHECK(pool.allocated == 0);
}

/* Stopping one network waits for the other, so they end with the process. */
int main(void)
{
    alarm(PAIR_SECONDS);
    CHECK(setenv("UCX_TLS", "tcp", 1) == 0 && setenv("UCX_NET_DEVICES", "lo", 1) == 0);
    test_each_direction_keeps_a_buffer();
    for (size_t i = 0; i < WIRE_COUNT; i++)
        test_two_networks(wires[i]);
    _exit(0);
}
