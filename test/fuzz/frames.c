/* Frames and envelopes on an open connection, both forged and behind a valid seal.
 *
 *   | choices: 1 | direct size: 1 | step | step | ...
 *   step:  | action: 1 | length: 1 | that many bytes |
 *
 * Nothing may be delivered from a record that follows a forgery, and nothing outside its buffer. */
#include "../support/far_end.h"
#include "base/workers.h"

#define STEPS_MAX 64
#define STRETCH 512

/* An action's low two bits are an em_record_kind, or RAW. */
enum { RAW = 3, STRETCHED = 4, FLIPPED = 8, THEN_READ = 16 };

static uint8_t stream[2 << 20];
static size_t stream_size;
static bool is_forged;
static uint64_t authentic_bytes, delivered_bytes;
static uint8_t *direct;
static size_t direct_size;

static void take(const uint8_t *bytes, size_t size)
{
    static uint8_t copy[EM_RECORD_MAX_BODY];
    memcpy(copy, bytes, size);
    delivered_bytes += size;
}

static void on_message(void *context, em_peer_id peer, int handler, void *header, void *payload,
                       size_t size)
{
    (void)context;
    CHECK(peer.rank == 1 && handler >= 0 && (uintptr_t)header % 16 == 0);
    take(header, (size_t)((uint8_t *)payload - (uint8_t *)header) + size);
    delivered_bytes += EM_ENVELOPE_PREFIX_BYTES;
}

static void on_announce(void *context, em_peer_id peer, int handler, void *header, em_sink *sink)
{
    (void)context;
    on_message(context, peer, handler, header, header, 0);
    CHECK(sink->size > 0 && sink->received == 0);
    free(direct);
    sink->direct_size = em_min_size(direct_size, sink->size);
    sink->direct = direct = malloc(sink->direct_size);
}

static void on_segment(void *context, em_sink *sink, const uint8_t *bytes, size_t size)
{
    (void)context;
    CHECK(size > 0 && size <= sink->size - sink->received);
    take(bytes, size);
}

static void on_complete(void *context, em_sink *sink)
{
    (void)context;
    CHECK(sink->received == sink->size);
}

static void append_record(int action, const uint8_t *bytes, size_t length)
{
    em_record record = {.kind = action & 3,
                        .size = action & STRETCHED ? (length + 1) * STRETCH : length,
                        .frame = stream + stream_size};
    record.plain = memset(em_record_body(record.frame), 0, record.size);
    memcpy(record.plain, bytes, length);
    em_record_seal_next(&far.send, &record);
    size_t frame_size = record.size + EM_RECORD_OVERHEAD;
    stream_size += frame_size;
    if (action & FLIPPED)
        record.frame[(length > 0 ? bytes[length - 1] : 0) % frame_size] ^= 1 << (action >> 5);
    is_forged |= (action & FLIPPED) != 0;
    authentic_bytes += is_forged ? 0 : record.size;
}

static void append(int action, const uint8_t *bytes, size_t length)
{
    if ((action & 3) != RAW) {
        append_record(action, bytes, length);
        return;
    }
    /* Zeros follow, so that the raw bytes cannot happen to complete the next record. */
    memset(stream + stream_size, 0, length + EM_RECORD_OVERHEAD);
    memcpy(stream + stream_size, bytes, length);
    stream_size += length + EM_RECORD_OVERHEAD;
    is_forged = true;
}

static void play(const uint8_t *next, const uint8_t *end)
{
    for (int step = 0; step < STEPS_MAX && end - next >= 2; step++) {
        int action = next[0];
        size_t length = em_min_size(next[1], (size_t)(end - next - 2));
        append(action, next + 2, length);
        next += 2 + length;
        if (action & THEN_READ || stream_size > sizeof stream / 2) {
            memory_feed(stream, stream_size);
            stream_size = 0;
        }
    }
    memory_feed(stream, stream_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const size_t read_limits[] = {SIZE_MAX, 70001, 4099, 61};
    if (size < 2)
        return 0;
    thread_count = data[0] & 1 ? EM_THREADS_MAX : 1;
    direct_size = (size_t)data[1] * data[1] * data[1] / 16;
    stream_size = authentic_bytes = delivered_bytes = 0;
    is_forged = false;
    open_connection((em_net_callbacks){.deliver = on_message,
                                       .announce = on_announce,
                                       .segment = on_segment,
                                       .complete = on_complete},
                    data[0] & 2, memory_feed);
    memory.read_limit = read_limits[data[0] >> 6];
    if (setjmp(failed) == 0)
        play(data + 2, data + size);
    CHECK(delivered_bytes <= authentic_bytes &&
          em_peer_find(net, em_in_own_job(1))->sink.received <= authentic_bytes);
    tear_down();
    return 0;
}
