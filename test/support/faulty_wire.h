/* A wire that wraps a real one, and commits one fault on the frames that its rank sends. */
#ifndef EM_TEST_FAULTY_WIRE_H
#define EM_TEST_FAULTY_WIRE_H

#include "base/bytes.h"
#include "net_pair.h"

typedef enum {
    NO_FAULT,
    FLIP,      /* the bit at `argument`; a negative one counts from the end */
    SLOW_FLIP, /* the same, after a delay */
    REPLAY,    /* sends the frame twice */
    REFLECT,   /* sends the peer's own frame of that number in its place */
    SWAP,      /* with the frame `argument` places later */
    STALE,     /* sends the frame `argument` places earlier in its place */
    DROP,
    SHORTEN, /* leaves out the frame's last bytes */
    CUT      /* sends half the frame, then closes */
} fault_action;

/* Frames are numbered from 0, the hello or the answer, on every connection. */
static struct {
    fault_action action;
    int frame, argument;
} fault;

#define FRAMES_MAX 128

/* So many that what follows cannot match them by chance, and make the frame whole again. */
#define SHORTEN_BYTES 8

typedef struct {
    size_t size;
    uint8_t bytes[2 << 20];
} byte_log;

static const em_wire_type *real_wire;
static em_stream *current;
static byte_log given, heard, altered; /* by this rank, from the peer, for the peer */
static size_t frame_start[FRAMES_MAX + 1], altered_sent;
static int frames_given, frames_passed;

static inline size_t frame_size(const uint8_t *frame, int number, int sender)
{
    if (number == 0)
        return sender == 0 ? EM_HELLO_BYTES : EM_ANSWER_BYTES;
    return (em_load_le(frame, EM_RECORD_HEADER_BYTES) & INT32_MAX) + EM_RECORD_HEADER_BYTES +
           em_aead_tag_bytes(net->config.cipher);
}

static inline void log_bytes(byte_log *log, const void *bytes, size_t size)
{
    CHECK(log->size + size <= sizeof log->bytes);
    memcpy(log->bytes + log->size, bytes, size);
    log->size += size;
}

static inline void pass_frame(int number)
{
    log_bytes(&altered, given.bytes + frame_start[number],
              frame_start[number + 1] - frame_start[number]);
}

static inline void pass_heard_frame(int number)
{
    size_t start = 0;
    for (int i = 0; i < number; i++)
        start += frame_size(heard.bytes + start, i, 1 - own_rank);
    CHECK(start < heard.size);
    log_bytes(&altered, heard.bytes + start, frame_size(heard.bytes + start, number, 1 - own_rank));
}

static inline void commit_fault(void)
{
    size_t start = altered.size;
    if (fault.action == REFLECT)
        pass_heard_frame(fault.frame);
    else if (fault.action == SWAP || fault.action == STALE)
        pass_frame(fault.frame + (fault.action == SWAP ? fault.argument : -fault.argument));
    else if (fault.action != DROP)
        pass_frame(fault.frame);

    if (fault.action == SLOW_FLIP)
        usleep(300 * 1000); /* the fault itself, which orders nothing */
    if (fault.action == FLIP || fault.action == SLOW_FLIP) {
        size_t bit = 8 * (fault.argument < 0 ? altered.size : start) + (size_t)fault.argument;
        altered.bytes[bit / 8] ^= 1 << bit % 8;
    }
    if (fault.action == REPLAY)
        pass_frame(fault.frame);
    altered.size -= fault.action == SHORTEN ? SHORTEN_BYTES : 0;
    altered.size -= fault.action == CUT ? (altered.size - start) / 2 : 0;
}

static inline void pass_frames(void)
{
    int partner = fault.action == SWAP ? fault.frame + fault.argument : -1;
    for (; frames_passed < frames_given; frames_passed++) {
        if (frames_passed == fault.frame && partner >= frames_given)
            return;
        if (frames_passed == fault.frame)
            commit_fault();
        else if (fault.action != CUT || frames_passed < fault.frame)
            pass_frame(frames_passed == partner ? fault.frame : frames_passed);
    }
}

/* Returns true while bytes remain that the real wire may yet take. */
static inline bool flush_altered(void)
{
    if (!current || altered_sent == altered.size)
        return false;
    ssize_t sent =
        real_wire->send(current, altered.bytes + altered_sent, altered.size - altered_sent);
    altered_sent = sent < 0 ? altered.size : altered_sent + (size_t)sent;
    return altered_sent < altered.size;
}

static inline void faulty_close(em_stream *stream)
{
    em_stream *ready[1];
    while (stream == current && flush_altered())
        real_wire->poll(net->wire, ready, 1);
    if (stream == current)
        current = NULL;
    real_wire->close(stream);
}

static inline ssize_t faulty_send(em_stream *stream, const void *bytes, size_t size)
{
    CHECK(stream == current);
    log_bytes(&given, bytes, size);
    for (size_t start; (start = frame_start[frames_given]) < given.size; frames_given++) {
        CHECK(frames_given < FRAMES_MAX);
        frame_start[frames_given + 1] =
            start + frame_size(given.bytes + start, frames_given, own_rank);
    }
    pass_frames();
    flush_altered();
    if (fault.action == CUT && frames_given > fault.frame) {
        faulty_close(stream);
        real_wire->stop(net->wire);
        _exit(0);
    }
    return (ssize_t)size;
}

static inline ssize_t faulty_receive(em_stream *stream, void *bytes, size_t size)
{
    ssize_t got = real_wire->receive(stream, bytes, size);
    if (got > 0)
        log_bytes(&heard, bytes, (size_t)got);
    return got;
}

static inline int faulty_poll(em_wire *wire, em_stream **ready, int capacity)
{
    flush_altered();
    return real_wire->poll(wire, ready, capacity);
}

static inline em_stream *follow(em_stream *stream)
{
    if (stream) {
        current = stream;
        given.size = heard.size = altered.size = altered_sent = 0;
        frames_given = frames_passed = 0;
    }
    return stream;
}

static inline em_stream *faulty_connect(em_wire *wire, const em_address *address, int route)
{
    return follow(real_wire->connect(wire, address, route));
}

static inline em_stream *faulty_accept(em_wire *wire)
{
    return follow(real_wire->accept(wire));
}

static inline const em_wire_type *wrap_wire(const em_wire_type *wire)
{
    static em_wire_type wrapper;
    real_wire = wire;
    wrapper = *wire;
    wrapper.connect = faulty_connect;
    wrapper.accept = faulty_accept;
    wrapper.close = faulty_close;
    wrapper.send = faulty_send;
    wrapper.receive = faulty_receive;
    wrapper.poll = faulty_poll;
    return &wrapper;
}

#endif
