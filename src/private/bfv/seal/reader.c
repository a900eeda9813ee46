#include "private/bfv/seal/reader.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "crypto/secret.h"
#include "private/bfv/files/access.h"
#include "private/bfv/seal/inflater.h"

#define INPUT_BYTES (128 << 10)
#define TELLING_BYTES 52 /* every object's body is longer */
#define COPY_AGAIN ". Copy it again from where it was made"

struct em_seal_reader {
    em_seal_source source;
    em_seal_header header;
    uint64_t object_end;
    bool failed;
    em_error fault;

    uint8_t start[TELLING_BYTES]; /* of the body; the last `start_left` are not yet taken */
    size_t start_left;

    em_inflater inflater;
    uint8_t input[INPUT_BYTES];
};

em_seal_reader *em_seal_reader_create(void)
{
    return em_secret_alloc(sizeof(em_seal_reader));
}

void em_seal_reader_free(em_seal_reader *reader)
{
    if (reader)
        em_inflater_free(&reader->inflater);
    em_secret_free(reader, sizeof *reader);
}

void em_seal_reader_start(em_seal_reader *reader, em_seal_source source)
{
    reader->source = source;
    reader->failed = false;
}

const char *em_seal_fault(const em_seal_reader *reader)
{
    return reader->failed ? reader->fault.text : NULL;
}

void em_seal_refuse(em_seal_reader *reader, const char *format, ...)
{
    if (reader->failed)
        return;
    reader->failed = true;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reader->fault.text, sizeof reader->fault.text, format, arguments);
    va_end(arguments);
}

void em_seal_refuse_as_damaged(em_seal_reader *reader, const char *sign)
{
    em_seal_refuse(reader, "is damaged: %s" COPY_AGAIN, sign);
}

/* The caller has checked that the source should have `size` more bytes. */
static void read_stored(em_seal_reader *reader, uint8_t *out, size_t size)
{
    em_seal_source *source = &reader->source;
    int failure = 0;
    if (source->memory)
        memcpy(out, source->memory + source->at, size);
    else
        failure = em_read_at(source->fd, out, size, source->at);
    if (failure)
        em_seal_refuse(reader, "cannot be read: %s", strerror(failure));
    source->at += size;
}

static void read_header(em_seal_reader *reader)
{
    if (reader->failed)
        return;
    uint64_t start = reader->source.at, left = reader->source.end - start;
    uint8_t bytes[EM_SEAL_HEADER_BYTES] = EM_SEAL_MAGIC;
    read_stored(reader, bytes, em_min_size(left, sizeof bytes));
    em_seal_header header = reader->header = em_seal_header_decode(bytes);
    int major = header.version.major, minor = header.version.minor;
    if (left == 0)
        em_seal_refuse(reader, "is empty");
    else if (!em_seal_has_magic(bytes))
        em_seal_refuse(reader, "is damaged, or not in SEAL's format. It must be what an object's "
                               "save() wrote, with nothing around it");
    else if (left < sizeof bytes)
        em_seal_refuse(reader, "is cut short in its header" COPY_AGAIN);
    else if (major != 4 && (major != 3 || minor < 6))
        em_seal_refuse(reader, "is from SEAL %d.%d. Save it with SEAL 3.6 to 4.x", major, minor);
    else if (header.compression > EM_SEAL_ZSTD || header.size <= sizeof bytes)
        em_seal_refuse_as_damaged(reader, "its header is wrong");
    else if (header.size > left)
        em_seal_refuse(reader, "is cut short: it has %" PRIu64 " of %" PRIu64 " bytes" COPY_AGAIN,
                       left, header.size);
    reader->object_end = start + header.size;
}

uint64_t em_seal_skip(em_seal_reader *reader)
{
    read_header(reader);
    if (reader->failed)
        return 0;
    reader->source.at = reader->object_end;
    return reader->header.size;
}

/* Returns fewer than `size` only at the end of the stream, or after a fault. */
static size_t inflate_body(em_seal_reader *reader, uint8_t *out, size_t size)
{
    em_inflater *inflater = &reader->inflater;
    size_t filled = 0;
    while (filled < size && !inflater->ended && !reader->failed) {
        if (inflater->input_left == 0) {
            inflater->input = reader->input;
            inflater->input_left = em_min_size(reader->object_end - reader->source.at, INPUT_BYTES);
            read_stored(reader, reader->input, inflater->input_left);
        }
        const char *cause = em_inflater_run(inflater, out, size, &filled);
        if (cause)
            em_seal_refuse(reader, "is damaged: it does not decompress (%s)" COPY_AGAIN, cause);
    }
    return filled;
}

static void read_body(em_seal_reader *reader, uint8_t *out, size_t size)
{
    bool plain = reader->header.compression == EM_SEAL_NONE;
    if (reader->failed)
        return;
    if (plain && size <= reader->object_end - reader->source.at)
        read_stored(reader, out, size);
    else if (plain || inflate_body(reader, out, size) < size)
        em_seal_refuse_as_damaged(reader, "it holds less than it should");
}

/* objects.h has the layouts. */
static em_seal_kind kind_of(const uint8_t body[TELLING_BYTES])
{
    if (body[0] <= 3 && em_seal_has_magic(body + 17))
        return EM_SEAL_PARAMETERS;
    if (em_seal_has_magic(body + 48) && em_load_le(body + 40, 8) == EM_SEAL_SCALE)
        return em_load_le(body, 8) ? EM_SEAL_SECRET_KEY : EM_SEAL_PLAINTEXT;
    uint64_t degree = em_load_le(body + 41, 8), keys = em_load_le(body + 32, 8);
    if (body[32] <= 1 && degree <= UINT32_MAX && __builtin_popcountll(degree) == 1)
        return body[32] ? EM_SEAL_PUBLIC_KEY : EM_SEAL_CIPHERTEXT;
    if (keys < 16 && em_seal_has_magic(body + 48))
        return EM_SEAL_RELIN_KEYS;
    return keys >= 1024 && __builtin_popcountll(keys) == 1 ? EM_SEAL_GALOIS_KEYS : EM_SEAL_UNKNOWN;
}

void em_seal_enter(em_seal_reader *reader, em_seal_kind wanted)
{
    static const char *const names[] = {
        [EM_SEAL_UNKNOWN] = "something damaged or unknown",
        [EM_SEAL_PARAMETERS] = "parameters",
        [EM_SEAL_SECRET_KEY] = "a secret key",
        [EM_SEAL_PUBLIC_KEY] = "a public key (or a ciphertext in NTT form)",
        [EM_SEAL_RELIN_KEYS] = "relinearisation keys",
        [EM_SEAL_GALOIS_KEYS] = "Galois keys",
        [EM_SEAL_CIPHERTEXT] = "a BFV ciphertext",
        [EM_SEAL_PLAINTEXT] = "a plaintext",
    };
    read_header(reader);
    if (!reader->failed && !em_inflater_start(&reader->inflater, reader->header.compression))
        em_seal_refuse(reader, "cannot be read: out of memory");
    read_body(reader, reader->start, TELLING_BYTES);
    reader->start_left = TELLING_BYTES;
    em_seal_kind kind = kind_of(reader->start);
    if (kind != wanted)
        em_seal_refuse(reader, "holds %s, not %s", names[kind], names[wanted]);
}

void em_seal_limit(em_seal_reader *reader, uint64_t most_bytes)
{
    if (reader->header.size > em_seal_most_stored(most_bytes))
        em_seal_refuse(reader, "takes %" PRIu64 " bytes, where the limit is %" PRIu64 COPY_AGAIN,
                       reader->header.size, em_seal_most_stored(most_bytes));
}

em_seal_header em_seal_entered(const em_seal_reader *reader)
{
    return reader->header;
}

void em_seal_take(em_seal_reader *reader, void *out, size_t size)
{
    size_t known = em_min_size(size, reader->start_left);
    memcpy(out, reader->start + TELLING_BYTES - reader->start_left, known);
    reader->start_left -= known;
    read_body(reader, (uint8_t *)out + known, size - known);
}

uint64_t em_seal_take_word(em_seal_reader *reader, size_t size)
{
    uint8_t bytes[8] = {0};
    em_seal_take(reader, bytes, size);
    return reader->failed ? 0 : em_load_le(bytes, size);
}

void em_seal_leave(em_seal_reader *reader)
{
    uint8_t more = 0;
    bool goes_on = reader->header.compression != EM_SEAL_NONE &&
                   (inflate_body(reader, &more, 1) > 0 || reader->inflater.input_left > 0);
    if (goes_on || reader->source.at != reader->object_end)
        em_seal_refuse_as_damaged(reader, "it holds more than it should");
}

void em_seal_expect_end(em_seal_reader *reader)
{
    if (reader->source.at != reader->source.end)
        em_seal_refuse(reader, "goes on after its end. Keep each key, and the parameters, in a "
                               "file of its own");
}
