#include "private/bfv/seal/inflater.h"

#define ZLIB_CONST
#define ZSTD_STATIC_LINKING_ONLY /* for an allocator; the shared library exports the call too */
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "crypto/secret.h"

#define LARGEST_WINDOW_BITS 23 /* four times what SEAL writes */
#define PREFIX_BYTES 64        /* holds an allocation's size */

static void *allocate(void *unused, size_t size)
{
    (void)unused;
    uint8_t *memory = em_secret_alloc(PREFIX_BYTES + size);
    if (!memory)
        return NULL;
    em_store_le(memory, size, 8);
    return memory + PREFIX_BYTES;
}

static void *allocate_items(void *unused, unsigned count, unsigned size)
{
    return allocate(unused, (size_t)count * size);
}

static void release(void *unused, void *allocated)
{
    (void)unused;
    if (!allocated)
        return;
    uint8_t *memory = (uint8_t *)allocated - PREFIX_BYTES;
    em_secret_free(memory, PREFIX_BYTES + em_load_le(memory, 8));
}

static bool start_zlib(em_inflater *inflater)
{
    if (inflater->zlib && inflateReset(inflater->zlib) == Z_OK)
        return true;
    if (!inflater->zlib && !(inflater->zlib = malloc(sizeof(z_stream))))
        return false;
    *inflater->zlib = (z_stream){.zalloc = allocate_items, .zfree = release};
    return inflateInit(inflater->zlib) == Z_OK;
}

static bool start_zstd(em_inflater *inflater)
{
    if (!inflater->zstd)
        inflater->zstd = ZSTD_createDCtx_advanced((ZSTD_customMem){allocate, release, NULL});
    return inflater->zstd &&
           !ZSTD_isError(ZSTD_DCtx_reset(inflater->zstd, ZSTD_reset_session_only)) &&
           !ZSTD_isError(
               ZSTD_DCtx_setParameter(inflater->zstd, ZSTD_d_windowLogMax, LARGEST_WINDOW_BITS));
}

bool em_inflater_start(em_inflater *inflater, em_seal_compression compression)
{
    inflater->compression = compression;
    inflater->input_left = 0;
    inflater->begun = inflater->ended = false;
    return compression == EM_SEAL_NONE ||
           (compression == EM_SEAL_ZLIB ? start_zlib(inflater) : start_zstd(inflater));
}

static const char *run_zlib(em_inflater *inflater, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    z_stream *zlib = inflater->zlib;
    zlib->next_in = in->src;
    zlib->avail_in = (unsigned)in->size;
    zlib->next_out = (uint8_t *)out->dst + out->pos;
    zlib->avail_out = (unsigned)(out->size - out->pos);
    int result = inflate(zlib, Z_NO_FLUSH);
    in->pos = in->size - zlib->avail_in;
    out->pos = out->size - zlib->avail_out;
    inflater->ended = result == Z_STREAM_END;
    if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR)
        return NULL;
    return zlib->msg ? zlib->msg : zError(result);
}

static const char *run_zstd(em_inflater *inflater, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
    /* The library would hand older formats to decoders that heed neither limit nor allocator. */
    if (!inflater->begun && (in->size < 4 || em_load_le(in->src, 4) != ZSTD_MAGICNUMBER))
        return "not a zstd frame";
    inflater->begun = true;
    size_t result = ZSTD_decompressStream(inflater->zstd, out, in);
    inflater->ended = result == 0;
    return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

const char *em_inflater_run(em_inflater *inflater, uint8_t *out, size_t size, size_t *filled)
{
    ZSTD_inBuffer from = {inflater->input, inflater->input_left, 0};
    ZSTD_outBuffer to = {out, size, *filled};
    const char *cause = inflater->compression == EM_SEAL_ZLIB ? run_zlib(inflater, &from, &to)
                                                              : run_zstd(inflater, &from, &to);
    bool stuck = from.pos == 0 && to.pos == *filled && !inflater->ended;
    inflater->input += from.pos;
    inflater->input_left -= from.pos;
    *filled = to.pos;
    return !cause && stuck ? "the stream stops early" : cause;
}

void em_inflater_free(em_inflater *inflater)
{
    inflateEnd(inflater->zlib);
    free(inflater->zlib);
    ZSTD_freeDCtx(inflater->zstd);
}
