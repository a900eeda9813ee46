/* zlib's and zstd's decompression behind one call. Their state is in secret memory, because SEAL
 * compresses secret keys too. */
#ifndef EM_PRIVATE_BFV_SEAL_INFLATER_H
#define EM_PRIVATE_BFV_SEAL_INFLATER_H

#include "private/bfv/seal/header.h"

/* It starts as zeroes. */
typedef struct {
    const uint8_t *input; /* the caller sets these two whenever none is left */
    size_t input_left;
    bool ended;

    bool begun;
    em_seal_compression compression;
    struct z_stream_s *zlib;
    struct ZSTD_DCtx_s *zstd;
} em_inflater;

/* Begins a stream. Returns false if there is no memory. */
bool em_inflater_start(em_inflater *inflater, em_seal_compression compression);

/* Adds to the `*filled` bytes of `out`. Returns NULL if it got further, or else the cause. */
const char *em_inflater_run(em_inflater *inflater, uint8_t *out, size_t size, size_t *filled);

void em_inflater_free(em_inflater *inflater);

#endif
