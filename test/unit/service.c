/* The service thread, on each wire: messages leave while their ranks are away, whoever has the turn
 * they stay in order, and the thread makes no callback, even for a failure. Also runs under TSan.
 */
#include <errno.h>

#include "../support/net_pair.h"

#define MESSAGES 300
#define READY_BYTES (EM_ENVELOPE_PREFIX_BYTES + EM_RECORD_OVERHEAD)

static pthread_t program;
static struct {
    atomic_bool has_received;
} * shared;

static void check_caller(void)
{
    CHECK(pthread_equal(pthread_self(), program));
}

/* Unlike send_message, this returns with the message still queued. */
static void post(payload_form form, size_t size, em_send_mode mode)
{
    message_header header = {messages_sent++, form, MARKER};
    const uint8_t **next = malloc(sizeof *next + size);
    CHECK(next);
    uint8_t *payload = (uint8_t *)(next + 1);
    for (size_t i = 0; i < size; i++)
        payload[i] = payload_byte(header.number, i);
    *next = payload;
    if (!em_net_send(net, other_rank(),
                     &(em_message){.handler = 42,
                                   .mode = mode,
                                   .header = &header,
                                   .header_size = sizeof header,
                                   .size = size,
                                   .payload = payload,
                                   .packer = form == PACKED ? next : NULL,
                                   .cookie = next}))
        free(next);
}

static void free_payload(void *context, const em_message *message)
{
    (void)context;
    check_caller();
    free(message->cookie);
}

static size_t pack(void *context, void *packer, uint8_t *out, size_t capacity)
{
    check_caller();
    return on_pack(context, packer, out, capacity);
}

static void deliver(void *context, em_peer_id peer, int handler, void *header, void *payload,
                    size_t size)
{
    check_caller();
    on_message(context, peer, handler, header, payload, size);
}

static void locate(void *context, em_peer_id peer, em_location *location)
{
    check_caller();
    on_locate(context, peer, location);
}

static int count_threads(void *context)
{
    (void)context;
    check_caller();
    return 2;
}

static void fail(void *context, em_net_failure cause, const char *text)
{
    check_caller();
    on_failure(context, cause, text);
}

static em_net_config checked_config(const em_wire_type *wire)
{
    em_net_config config = pair_config(wire);
    config.callbacks.sent = free_payload;
    config.callbacks.pack = pack;
    config.callbacks.deliver = deliver;
    config.callbacks.locate = locate;
    config.callbacks.threads = count_threads;
    config.callbacks.fail = fail;
    shared = shared_memory(sizeof *shared);
    return config;
}

static void start_service(void)
{
    em_error error;
    program = pthread_self();
    CHECK(em_net_start_service(net, &error) == 0);
}

static void send_while_away(void)
{
    start_service();
    if (own_rank == 0) {
        post(PACKED, 5000, EM_SEND_NOW);
        for (int i = 0; i < 10; i++)
            post(DIRECT, i < 5 ? 8 : PAYLOAD_MAX_BYTES, EM_SEND_BATCHABLE);
        post(PACKED, PAYLOAD_MAX_BYTES, EM_SEND_NOW); /* has to wait for the program */
        while (!shared->has_received)
            rest();
        return;
    }
    while (em_net_count(net).connections == 0)
        rest();
    await_messages(11);
    shared->has_received = true;
    await_messages(12);
}

/* Both dial at once, and come and go for about as long as the thread's pauses. */
static void come_and_go(void)
{
    static const size_t sizes[] = {0, 8, 8, 8, 8, 8, 5000, 70000, 8, 8, 600000};
    start_service();
    for (unsigned i = 0; i < MESSAGES; i++) {
        post(i % 3 ? DIRECT : PACKED, sizes[i % 11], EM_SEND_BATCHABLE);
        if (i % 7 == 0)
            usleep(i % 5 * 1000);
        if (i % 13 == 0)
            em_net_progress(net);
    }
    await_messages(MESSAGES);
}

static ssize_t spoil_ready(em_stream *stream, const void *bytes, size_t size)
{
    uint8_t frame[READY_BYTES];
    if (own_rank == 0 || size != sizeof frame)
        return em_wire_tcp.send(stream, bytes, size);
    memcpy(frame, bytes, size);
    frame[size - 1] ^= 1;
    return em_wire_tcp.send(stream, frame, size);
}

static ssize_t reset_after_handshake(em_stream *stream, const void *bytes, size_t size)
{
    errno = ECONNRESET;
    return size < 1000 ? em_wire_tcp.send(stream, bytes, size) : -1;
}

/* The thread ends with the failure. */
static void fail_while_away(void)
{
    start_service();
    while (own_rank == 1)
        make_progress();
    post(DIRECT, 1000, EM_SEND_NOW);
    CHECK(pthread_join(net->service.thread, NULL) == 0);
    em_net_progress(net);
    CHECK(false);
}

static void check_failure(ssize_t (*send)(em_stream *, const void *, size_t), const char *text)
{
    em_wire_type faulty = em_wire_tcp;
    faulty.send = send;
    CHECK(run_pair(checked_config(&faulty), fail_while_away, 0));
    CHECK(strstr(ranks[0].failure.text, text));
}

int main(void)
{
    for (size_t i = 0; i < WIRE_COUNT; i++) {
        CHECK(run_pair(checked_config(wires[i]), send_while_away, -1) && both_finished());
        CHECK(run_pair(checked_config(wires[i]), come_and_go, -1) && both_finished());
    }
    check_failure(spoil_ready, "authentication failed for a record from rank 1 on host host1");
    check_failure(reset_after_handshake, "to rank 1 on host host1 (Connection reset by peer)");
    return 0;
}
