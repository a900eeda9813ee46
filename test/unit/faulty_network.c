/* Every fault of faulty_wire.h, on every kind of frame and on each wire. One rank sends a fixed
 * script through the fault. The other must end with the right error, having been given exactly the
 * messages before the fault and no wrong byte. The AEGIS ciphers get the same on the tcp wire. */
#include "../support/faulty_wire.h"
#include "net/peer.h"
#include "net/queue.h"

#define SEGMENT_BYTES 4096
#define CASES_AT_ONCE 16

/* The script's frames, in order. */
enum {
    HANDSHAKE,
    READY,
    EMPTY,
    INLINE,
    ANNOUNCE,
    SEGMENT, /* three of them, then a second message like it */
    ANNOUNCE_PACKED = ANNOUNCE + 8,
    SEGMENT_PACKED,
    ANNOUNCE_CONCEALED = ANNOUNCE_PACKED + 4,
    SEGMENT_CONCEALED, /* likewise */
    CREDIT = ANNOUNCE_CONCEALED + 8,
    FILLER,
    STALLED,
    LAST_INLINE,
    LONG_FILLER, /* gives a lengthened record the bytes that it waits for */
    CLOSE
};

/* The frame that ends each message. */
static const int message_ends[] = {EMPTY,
                                   INLINE,
                                   SEGMENT + 2,
                                   SEGMENT + 6,
                                   SEGMENT_PACKED + 2,
                                   SEGMENT_CONCEALED + 2,
                                   SEGMENT_CONCEALED + 6,
                                   LAST_INLINE};
#define MESSAGES ((int)(sizeof message_ends / sizeof *message_ends))

typedef struct {
    int sender, frame;
    fault_action action;
    int argument;
    bool is_last; /* the sender has nothing more to say after the frame's message */
} test_case;

static test_case this_case;
static em_aead_type cipher;

static void send_control(em_envelope_type type, size_t size)
{
    em_queue_control(em_peer_find(net, other_rank()), type, &(em_message){.size = size});
    while (em_net_is_sending(net))
        make_progress();
}

static void send_step(payload_form form, size_t size)
{
    send_message(form, size);
    while (this_case.is_last && frames_given > this_case.frame)
        make_progress();
}

static bool marker_was_sent(void)
{
    return memmem(given.bytes, given.size, MARKER, strlen(MARKER)) != NULL;
}

static void send_script(void)
{
    await_messages(2);
    send_step(DIRECT, 0);
    send_step(DIRECT, 100);
    send_step(DIRECT, 3 * SEGMENT_BYTES);
    send_step(DIRECT, 3 * SEGMENT_BYTES);
    send_step(PACKED, 3 * SEGMENT_BYTES);
    CHECK(!marker_was_sent());
    send_step(CONCEALED, 3 * SEGMENT_BYTES);
    CHECK(marker_was_sent()); /* the control: a concealed payload travels as it is given */
    send_step(CONCEALED, 3 * SEGMENT_BYTES);
    em_net_offer_credit(net, other_rank());
    send_control(EM_ENVELOPE_FILLER, 0);
    send_control(EM_ENVELOPE_STALLED, 0);
    send_step(DIRECT, 100);
    send_control(EM_ENVELOPE_FILLER, 2 * SEGMENT_BYTES);
}

static void play(void)
{
    fault.frame = -1;
    if (own_rank == this_case.sender && this_case.action != NO_FAULT) {
        fault.action = this_case.action;
        fault.frame = this_case.frame;
        fault.argument = this_case.argument;
    }
    while (own_rank == 1 && em_net_count(net).connections == 0)
        make_progress();
    if (own_rank != this_case.sender) {
        /* These give REFLECT frames of the right number and size. */
        send_message(DIRECT, 0);
        send_message(DIRECT, 100);
        await_messages(MESSAGES);
        return;
    }
    em_error error;
    int state;
    while ((state = em_net_probe(net, other_rank(), &error)) == 0)
        make_progress();
    if (state < 0)
        on_failure(NULL, EM_NET_OTHER_FAILURE, error.text);
    send_script();
}

static bool failure_is_right(const test_case *c, const char *text)
{
    /* With nothing after it, a close that is incomplete shows when the stream ends. */
    bool close_is_incomplete =
        c->frame == CLOSE && (c->action == DROP || c->action == SHORTEN ||
                              (c->action == FLIP && c->argument >= 0 && c->argument < 17));
    const char *cause =
        c->action == CUT || close_is_incomplete ? "lost its connection" : "authentication failed";
    return strstr(text, cause) && strstr(text, "rank 0 on host host0") &&
           strstr(text, "rank 1 on host host1");
}

static bool outcome_is_right(const test_case *c, const rank_state *watched)
{
    if (c->action == NO_FAULT)
        return both_finished() && ranks[1 - c->sender].received == MESSAGES;
    int before = 0;
    while (before < MESSAGES && message_ends[before] < c->frame + (c->action == REPLAY))
        before++;
    return failure_is_right(c, watched->failure.text) && watched->received == before;
}

static int run_case(const em_wire_type *wire, test_case c)
{
    this_case = c;
    em_net_config config = pair_config(wrap_wire(wire));
    config.cipher = cipher;
    config.chunk_bytes = SEGMENT_BYTES;
    /* An opening that lacks bytes ends only when the listener's time limit does. */
    if (c.frame <= READY && (c.action == DROP || c.action == SHORTEN))
        config.wire_options.timeout_seconds = 1;
    /* A listener only drops a bad opening. It is the connector that reports it. */
    int watched = c.frame <= READY ? 0 : 1 - c.sender;
    if (run_pair(config, play, c.action == NO_FAULT ? -1 : watched) &&
        outcome_is_right(&c, &ranks[watched]))
        return 0;
    fprintf(stderr, "%s, %s, sender %d, frame %d, fault %d (%d): %d messages, then \"%s\"\n",
            em_aead_name(cipher), wire->name, c.sender, c.frame, c.action, c.argument,
            ranks[watched].received, ranks[watched].failure.text);
    return 1;
}

static int started, running, failed;

static void await_case(void)
{
    int status;
    CHECK(wait(&status) > 0);
    running--;
    failed += status != 0;
}

/* Cases mostly sleep, so many run at once. */
static void start(test_case c)
{
    /* A ucx stream begins with its hello, so without one the listener has nothing to refuse. */
    bool needs_tcp = c.sender == 0 && c.frame == HANDSHAKE && c.action == DROP;
    for (size_t i = 0; i < (needs_tcp || cipher != EM_AES_256_GCM ? 1 : WIRE_COUNT);
         i++, started++, running++) {
        if (running == CASES_AT_ONCE)
            await_case();
        pid_t pid = fork();
        CHECK(pid >= 0);
        if (pid == 0)
            _exit(run_case(wires[i], c));
    }
}

static void start_openings(int sender)
{
    /* The public key's first and unused last bit, the hello's rank, and the tag. */
    static const int handshake_bits[] = {0, 255, 256, -1}, ready_bits[] = {0, 31, 32, -1};
    for (int i = 0; i < 4; i++) {
        start((test_case){sender, HANDSHAKE, FLIP, handshake_bits[i], false});
        start((test_case){sender, READY, FLIP, ready_bits[i], false});
    }
    for (int frame = HANDSHAKE; frame <= READY; frame++) {
        start((test_case){sender, frame, DROP, 0, false});
        start((test_case){sender, frame, SHORTEN, 0, false});
    }
    start((test_case){sender, HANDSHAKE, REPLAY, 0, false});
}

static void start_record(int frame, bool has_header)
{
    /* The size, a size that waits for more, a size out of bounds, the segment bit; the envelope's
     * type, handler and header size; the body's end and both ends of the tag; the header. */
    int tag = -8 * (int)em_aead_tag_bytes(cipher);
    const int bits[] = {0, 11, 24, 31, 32, 40, 48, tag - 1, tag, -1, 64};
    for (size_t i = 0; i < sizeof bits / sizeof *bits - !has_header; i++)
        start((test_case){(int)i % 2, frame, FLIP, bits[i], false});
    static const fault_action actions[] = {REPLAY, DROP, SHORTEN, CUT, STALE, SWAP};
    for (int i = 0; i < (frame == CLOSE ? 5 : 6); i++) {
        /* A second close may arrive after its receiver has rightly stopped reading. */
        if (frame != CLOSE || actions[i] != REPLAY)
            start((test_case){i % 2, frame, actions[i], 1, false});
    }
}

static void start_all(void)
{
    start((test_case){1, HANDSHAKE, SLOW_FLIP, -1, false});
    start((test_case){0, INLINE, DROP, 0, true});
    start((test_case){1, SEGMENT + 2, DROP, 0, true});
    start((test_case){0, INLINE, FLIP, 16, true});
    start((test_case){1, SEGMENT + 2, SHORTEN, 0, true});
    start((test_case){1, HANDSHAKE, REFLECT, 0, false});
    start((test_case){1, READY, REFLECT, 0, false});
    for (int sender = 0; sender < 2; sender++) {
        start_openings(sender);
        start((test_case){.sender = sender});
        start((test_case){sender, EMPTY, REFLECT, 0, false});
        start((test_case){sender, INLINE, REFLECT, 0, false});
        for (int frame = SEGMENT; frame <= SEGMENT_CONCEALED;
             frame += SEGMENT_CONCEALED - SEGMENT) {
            start((test_case){sender, frame, SWAP, 2, false}); /* within a message */
            start((test_case){sender, frame, SWAP, 4, false}); /* between messages */
            start((test_case){sender, frame + 4, STALE, 4, false});
        }
    }
    static const int with_header[] = {
        EMPTY,          INLINE, ANNOUNCE,           SEGMENT,           SEGMENT + 2,
        SEGMENT_PACKED, CREDIT, ANNOUNCE_CONCEALED, SEGMENT_CONCEALED, SEGMENT_CONCEALED + 2};
    for (size_t i = 0; i < sizeof with_header / sizeof *with_header; i++)
        start_record(with_header[i], true);
    start_record(FILLER, false);
    start_record(STALLED, false);
    start_record(CLOSE, false);
}

int main(void)
{
    for (cipher = 0; cipher < EM_AEAD_TYPES && !em_aead_obstacle(cipher); cipher++)
        start_all();
    while (running > 0)
        await_case();
    printf("%d cases, %d failed\n", started, failed);
    return failed > 0;
}
