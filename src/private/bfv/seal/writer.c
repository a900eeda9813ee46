#include "private/bfv/seal/writer.h"

#define ZLIB_CONST
#include <errno.h>
#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

#include "private/bfv/files/access.h"

#define OUTPUT_BYTES (256 << 10)

struct em_seal_writer {
    em_seal_sink sink;
    em_seal_header header; /* its size is what has been stored so far */
    uint64_t most_stored;
    int failure;
    z_stream zlib;
    ZSTD_CCtx *zstd;
    uint8_t output[OUTPUT_BYTES];
};

/* Residues do not repeat, and only their high bytes shrink, so the quickest settings lose little.
 */
static bool create_compressor(em_seal_writer *writer)
{
    if (writer->header.compression == EM_SEAL_NONE)
        return true;
    if (writer->header.compression == EM_SEAL_ZLIB)
        return deflateInit2(&writer->zlib, 1, Z_DEFLATED, MAX_WBITS, 8, Z_HUFFMAN_ONLY) == Z_OK;
    writer->zstd = ZSTD_createCCtx();
    return writer->zstd &&
           !ZSTD_isError(ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, 1)) &&
           !ZSTD_isError(ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_checksumFlag, 1));
}

em_seal_writer *em_seal_writer_create(em_seal_compression compression)
{
    em_seal_writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return NULL;
    writer->header.compression = compression;
    if (create_compressor(writer))
        return writer;
    em_seal_writer_free(writer);
    return NULL;
}

void em_seal_writer_free(em_seal_writer *writer)
{
    if (!writer)
        return;
    deflateEnd(&writer->zlib);
    ZSTD_freeCCtx(writer->zstd);
    free(writer);
}

void em_seal_begin(em_seal_writer *writer, em_seal_sink sink, em_seal_version version,
                   uint64_t body_bytes)
{
    writer->sink = sink;
    writer->header.version = version;
    writer->header.size = EM_SEAL_HEADER_BYTES;
    writer->most_stored = em_seal_most_stored(body_bytes);
    writer->failure = 0;
    if (writer->header.compression == EM_SEAL_ZLIB)
        deflateReset(&writer->zlib);
    if (writer->header.compression == EM_SEAL_ZSTD) {
        ZSTD_CCtx_reset(writer->zstd, ZSTD_reset_session_only);
        ZSTD_CCtx_setPledgedSrcSize(writer->zstd, body_bytes);
    }
}

static void store_at(em_seal_writer *writer, uint64_t at, const void *bytes, size_t size)
{
    if (writer->failure)
        return;
    if (at + size > writer->most_stored)
        writer->failure = EOVERFLOW;
    else if (writer->sink.memory)
        memcpy(writer->sink.memory + at, bytes, size);
    else
        writer->failure = em_write_at(writer->sink.fd, bytes, size, at);
}

static void store(em_seal_writer *writer, const void *bytes, size_t size)
{
    store_at(writer, writer->header.size, bytes, size);
    writer->header.size += size;
}

static void put_zlib(em_seal_writer *writer, const void *bytes, size_t size, bool last)
{
    z_stream *zlib = &writer->zlib;
    zlib->next_in = bytes;
    zlib->avail_in = (unsigned)size;
    do {
        zlib->next_out = writer->output;
        zlib->avail_out = OUTPUT_BYTES;
        deflate(zlib, last ? Z_FINISH : Z_NO_FLUSH);
        store(writer, writer->output, OUTPUT_BYTES - zlib->avail_out);
    } while (zlib->avail_out == 0);
}

static void put_zstd(em_seal_writer *writer, const void *bytes, size_t size, bool last)
{
    ZSTD_inBuffer in = {bytes, size, 0};
    for (bool more = true; more && !writer->failure;) {
        ZSTD_outBuffer out = {writer->output, OUTPUT_BYTES, 0};
        size_t held =
            ZSTD_compressStream2(writer->zstd, &out, &in, last ? ZSTD_e_end : ZSTD_e_continue);
        if (ZSTD_isError(held))
            writer->failure = ENOMEM;
        store(writer, writer->output, out.pos);
        more = last ? held > 0 : in.pos < in.size;
    }
}

static void put(em_seal_writer *writer, const void *bytes, size_t size, bool last)
{
    if (writer->header.compression == EM_SEAL_NONE)
        store(writer, bytes, size);
    else if (writer->header.compression == EM_SEAL_ZLIB)
        put_zlib(writer, bytes, size, last);
    else
        put_zstd(writer, bytes, size, last);
}

void em_seal_put(em_seal_writer *writer, const void *bytes, size_t size)
{
    put(writer, bytes, size, false);
}

void em_seal_put_word(em_seal_writer *writer, uint64_t word, size_t size)
{
    em_seal_put(writer, &word, size);
}

void em_seal_put_header(em_seal_writer *writer, uint64_t body_bytes)
{
    uint8_t bytes[EM_SEAL_HEADER_BYTES];
    em_seal_header_encode(
        bytes, (em_seal_header){writer->header.version, EM_SEAL_NONE, sizeof bytes + body_bytes});
    em_seal_put(writer, bytes, sizeof bytes);
}

int64_t em_seal_end(em_seal_writer *writer)
{
    put(writer, "", 0, true);
    uint8_t bytes[EM_SEAL_HEADER_BYTES];
    em_seal_header_encode(bytes, writer->header);
    store_at(writer, 0, bytes, sizeof bytes);
    return writer->failure ? -writer->failure : (int64_t)writer->header.size;
}
