/* CryptMPI's pipeline model. With k chunks of s = m/k bytes, the slowest stage works all the time,
 * and every other stage adds one chunk's worth at the ends:
 *
 *   T = k * send + m * slowest + s * others,   least at   s = sqrt(m * send / others)
 *
 * The other stages are sealing, opening and the receiver's copy, which runs at about the speed of a
 * fast cipher; threads shorten the first two. */
#include "net/chop.h"

#include <math.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "protocol/record.h"

/* What fits one of the 64 KiB packets that segmentation offload builds, at any common MTU. A chunk
 * is a whole number of them, because a packet costs the same however full it is. */
#define PACKET_BYTES ((size_t)61 << 10)

/* One thread's plaintext and ciphertext should stay in its core's cache. */
#define PACKETS_PER_THREAD_MAX 6

#define COPY_SECONDS 0.04e-9
#define SEGMENT_ALIGNMENT 64

double em_chop_measure_cipher(em_aead_type cipher)
{
    static const uint8_t throwaway_key[EM_KEY_BYTES];
    static uint8_t sample[16 << 10];
    uint8_t tag[EM_TAG_MAX_BYTES];
    em_aead aead;
    em_aead_init_as(&aead, throwaway_key, cipher);
    double best = INFINITY;
    for (uint64_t trial = 0; trial < 4; trial++) {
        double start = em_now();
        em_aead_seal(&aead, em_nonce_from_counter(trial), NULL, 0, sample, sizeof sample, sample,
                     tag);
        best = fmin(best, em_now() - start);
    }
    return best / sizeof sample;
}

static uint64_t divide_up(uint64_t a, uint64_t b)
{
    return (a + b - 1) / b;
}

static size_t model_chunk_bytes(const em_chop_costs *costs, uint64_t size, int threads,
                                bool others_are_queued)
{
    double other_stages = 2 * costs->cipher_seconds / threads + COPY_SECONDS;
    double best =
        others_are_queued ? INFINITY : sqrt((double)size * costs->send_seconds / other_stages);
    size_t packets_max =
        em_min_size((size_t)threads * PACKETS_PER_THREAD_MAX, EM_CHUNK_MAX_BYTES / PACKET_BYTES);
    double packets = fmin(fmax(round(best / PACKET_BYTES), threads), (double)packets_max);
    return em_min_size((size_t)packets * PACKET_BYTES, size);
}

em_chop em_chop_plan(const em_chop_costs *costs, uint64_t size, int threads, size_t chunk_bytes,
                     bool others_are_queued)
{
    if (chunk_bytes == 0)
        chunk_bytes = model_chunk_bytes(costs, size, threads, others_are_queued);
    em_chop chop = {.threads = threads,
                    .segments = (int)divide_up(chunk_bytes, EM_RECORD_MAX_BODY)};
    /* Every thread gets the same share. */
    chop.segments = (int)divide_up((uint64_t)chop.segments, (uint64_t)threads) * threads;
    chop.segment_bytes =
        divide_up(chunk_bytes, (uint64_t)chop.segments * SEGMENT_ALIGNMENT) * SEGMENT_ALIGNMENT;
    return chop;
}
