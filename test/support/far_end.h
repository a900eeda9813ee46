/* src/net on the memory wire, facing a far end that holds the job's key. */
#ifndef EM_FUZZ_FAR_END_H
#define EM_FUZZ_FAR_END_H

#include <setjmp.h>

#include "memory_wire.h"
#include "net/failure.h"
#include "net/peer.h"

#define READY_BYTES (EM_ENVELOPE_PREFIX_BYTES + EM_RECORD_OVERHEAD)

static em_session far;
static jmp_buf failed;
static int thread_count = 1;

static inline int on_threads(void *context)
{
    (void)context;
    return thread_count;
}

static inline void on_failure(void *context, em_net_failure cause, const char *text)
{
    (void)context, (void)cause;
    CHECK(strstr(text, "authentication failed") || strstr(text, "cannot connect"));
    em_net_forbidden = NULL; /* the fuzzer goes on to inspect the network, and to free it */
    longjmp(failed, 1);
}

static inline void do_nothing(void)
{
}

static inline void seal_ready(uint8_t frame[READY_BYTES])
{
    uint8_t body[EM_ENVELOPE_PREFIX_BYTES] = {EM_ENVELOPE_READY};
    em_record_seal_next(&far.send,
                        &(em_record){.size = sizeof body, .frame = frame, .plain = body});
}

/* Starts src/net as rank 0, and gives the far end's handshake and first record to `feed`, which may
 * alter them on the way. */
static inline void open_connection(em_net_callbacks callbacks, bool far_end_connects,
                                   void (*feed)(const uint8_t *bytes, size_t size))
{
    static const uint8_t key[EM_KEY_BYTES] = {1};
    callbacks.sent = memory_ignore_sent;
    callbacks.locate = memory_locate;
    callbacks.threads = on_threads;
    callbacks.fail = on_failure;
    em_net_config config = {.job = {.size = 2, .key = key, .id = ""},
                            .rekey_bytes = EM_REKEY_BYTES_MIN,
                            .wire_type = &memory_wire,
                            .wire_options.timeout_seconds = 3600,
                            .callbacks = callbacks};
    em_handshake_terms terms = {.key = key,
                                .purpose = EM_PURPOSE_RANKS,
                                .listener_id = !far_end_connects,
                                .job_size = 2,
                                .job_id = "",
                                .rekey_bytes = config.rekey_bytes};
    em_address address;
    em_error error;
    uint8_t message[EM_HELLO_BYTES];
    uint32_t id;
    CHECK((net = em_net_start(&config, &address, &error)));
    if (far_end_connects) {
        memory.knocking = true;
        em_handshake_hello(&far, &terms, 1, message);
        feed(message, EM_HELLO_BYTES);
        if (memory.written_size == 0)
            return;
        CHECK(em_handshake_finish(&far, memory.written));
    } else {
        CHECK(em_net_probe(net, em_in_own_job(1), &error) == 0);
        CHECK(em_handshake_answer(&far, &terms, memory.written, &id, message));
        feed(message, EM_ANSWER_BYTES);
    }
    seal_ready(message);
    feed(message, READY_BYTES);
}

/* A real rank would have exited after a failure. Here everything is freed, so that leaks show. */
static inline void tear_down(void)
{
    net->in_progress = false;
    memory.unread_size = 0;
    em_peer *peer = em_peer_find(net, em_in_own_job(1));
    if (peer)
        peer->close_received = true;
    em_net_stop(net, do_nothing);
}

#endif
