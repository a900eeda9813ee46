/* (k,t)-chopping. A payload is cut into k chunks, each of which goes to the wire in one call. A
 * chunk is cut into segments, one record each, which t threads seal at once. */
#ifndef EM_NET_CHOP_H
#define EM_NET_CHOP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "crypto/aead_types.h"

#define EM_CHUNK_MIN_BYTES ((size_t)1 << 10)
#define EM_CHUNK_MAX_BYTES ((size_t)1 << 20)

/* Below this a payload is not worth waking a thread for. */
#define EM_THREADED_MIN_BYTES ((uint64_t)128 << 10)

typedef struct {
    int threads;
    int segments; /* per chunk */
    size_t segment_bytes;
} em_chop;

/* What one more chunk costs a TCP sender: see docs/performance.md. */
#define EM_SEND_SECONDS 4.5e-6

/* The pipeline model's constants. */
typedef struct {
    double send_seconds;   /* the fixed cost of handing one chunk to the wire */
    double cipher_seconds; /* to seal or open one byte on one thread */
} em_chop_costs;

/* Times the cipher on this machine. */
double em_chop_measure_cipher(em_aead_type cipher);

/* `chunk_bytes` is 0 to let the model choose. If other messages are queued, they keep the pipeline
 * full, and this one need not fill it quickly. */
em_chop em_chop_plan(const em_chop_costs *costs, uint64_t size, int threads, size_t chunk_bytes,
                     bool others_are_queued);

#endif
