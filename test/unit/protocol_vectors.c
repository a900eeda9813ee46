/* src/net plays each end of the connection in test/data/protocol-vectors.txt. It must write that
 * end's bytes exactly, and understand the other's. test_protocol.py checks the same file against an
 * independent Noise implementation. */
#include "../support/memory_wire.h"
#include "../support/vectors.h"
#include "net/peer.h"
#include "net/queue.h"

enum { LISTENER = 3, CONNECTOR = 258, JOB_SIZE = 260, HANDLER = 7 };

static size_t delivered;
static uint8_t payload[100];

static byte_string vector(const char *prefix, const char *suffix)
{
    char name[64];
    (void)snprintf(name, sizeof name, "%s_%s", prefix, suffix);
    return read_vector("protocol-vectors.txt", name);
}

static void on_segment(void *context, em_sink *sink, const uint8_t *bytes, size_t size)
{
    (void)context;
    CHECK(memcmp(bytes, payload + (sink ? sink->received : 0), size) == 0);
    delivered += size;
}

static void on_announce(void *context, em_peer_id peer, int handler, void *header, em_sink *sink)
{
    (void)context, (void)sink;
    CHECK(peer.rank == LISTENER + CONNECTOR - net->config.rank);
    CHECK(handler == HANDLER && memcmp(header, "header", 6) == 0);
}

static void on_message(void *context, em_peer_id peer, int handler, void *header, void *bytes,
                       size_t size)
{
    (void)context;
    on_announce(context, peer, handler, header, NULL);
    on_segment(context, NULL, bytes, size);
}

static void on_complete(void *context, em_sink *sink)
{
    (void)context;
    CHECK(sink->received == sink->size);
}

static size_t on_pack(void *context, void *packer, uint8_t *out, size_t capacity)
{
    (void)context;
    size_t *offset = packer;
    memcpy(out, payload + *offset, capacity);
    *offset += capacity;
    return capacity;
}

static int on_threads(void *context)
{
    (void)context;
    return 1;
}

static void on_failure(void *context, em_net_failure cause, const char *text)
{
    (void)context, (void)cause;
    (void)fputs(text, stderr);
    abort();
}

static void do_nothing(void)
{
}

static void send_script(int peer)
{
    size_t packed = 0;
    em_message messages[] = {{.size = 12},
                             {.size = 100, .packer = &packed},
                             {.size = 80, .concealed = (em_concealed *)payload}};
    for (int i = 0; i < 3; i++) {
        messages[i].handler = HANDLER;
        messages[i].header = "header";
        messages[i].header_size = 6;
        messages[i].payload = payload;
        CHECK(em_net_send(net, em_in_own_job(peer), &messages[i]) == NULL);
    }
    em_net_offer_credit(net, em_in_own_job(peer));
    em_queue_control(em_peer_find(net, em_in_own_job(peer)), EM_ENVELOPE_FILLER, &(em_message){0});
}

static void start(int rank)
{
    static byte_string secret;
    secret = vector("job", "secret");
    em_net_config config = {.rank = rank,
                            .job = {.size = JOB_SIZE, .key = secret.at, .id = "slurm 42.0"},
                            .rekey_bytes = 256,
                            .chunk_bytes = 64,
                            .wire_type = &memory_wire,
                            .wire_options.timeout_seconds = 60,
                            .callbacks = {on_message, on_announce, on_segment, on_complete, on_pack,
                                          memory_ignore_sent, memory_locate, on_threads,
                                          on_failure}};
    em_address address;
    em_error error;
    CHECK((net = em_net_start(&config, &address, &error)));
    em_net_answer_with(net, vector("job", "value").at);
    em_net_dial_with(net, vector("job", "value").at);
    if (rank == CONNECTOR)
        CHECK(em_net_probe(net, em_in_own_job(LISTENER), &error) == 0);
    memory.knocking = rank == LISTENER;
}

static void play(int rank, const char *own, const char *other)
{
    const size_t ready_size = EM_ENVELOPE_PREFIX_BYTES + EM_RECORD_OVERHEAD;
    int peer = LISTENER + CONNECTOR - rank;
    recorded_key = vector(own, "private_key");
    delivered = 0;
    start(rank);
    byte_string handshake = vector(other, "handshake"), frames = vector(other, "frame");
    memory_feed(handshake.at, handshake.size);
    memory_feed(frames.at, ready_size);
    send_script(peer);
    memory_feed(frames.at + ready_size, frames.size - ready_size);
    CHECK(delivered == 12 + 100 + 80);
    CHECK(em_net_take_credit(net, em_in_own_job(peer), 4 << 20) &&
          !em_net_take_credit(net, em_in_own_job(peer), 1));
    em_net_stop(net, do_nothing);

    handshake = vector(own, "handshake");
    frames = vector(own, "frame");
    CHECK(memory.written_size == handshake.size + frames.size);
    CHECK(memcmp(memory.written, handshake.at, handshake.size) == 0);
    CHECK(memcmp(memory.written + handshake.size, frames.at, frames.size) == 0);
}

int main(void)
{
    for (size_t i = 0; i < sizeof payload; i++)
        payload[i] = (uint8_t)(128 + i);
    play(CONNECTOR, "connector", "listener");
    play(LISTENER, "listener", "connector");
    return 0;
}
