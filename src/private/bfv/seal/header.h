/* The 16 bytes before every object of Microsoft SEAL, and before each object inside another:
 *
 *   5e a1 10, major version, minor version, compression, 00 00, size with the header (8 bytes)
 *
 * Integers are little-endian. Only an outermost object's body is compressed. */
#ifndef EM_PRIVATE_BFV_SEAL_HEADER_H
#define EM_PRIVATE_BFV_SEAL_HEADER_H

#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"

/* Arrays of words go between files and memory as they are. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "SEAL's files are little-endian");

#define EM_SEAL_HEADER_BYTES 16
#define EM_SEAL_MAGIC "\x5e\xa1\x10"
#define EM_SEAL_SCALE 0x3ff0000000000000 /* 1 as a double: BFV has no scale */

typedef enum { EM_SEAL_NONE, EM_SEAL_ZLIB, EM_SEAL_ZSTD } em_seal_compression;

typedef struct {
    uint8_t major, minor;
} em_seal_version;

typedef struct {
    em_seal_version version;
    em_seal_compression compression;
    uint64_t size;
} em_seal_header;

static inline bool em_seal_has_magic(const uint8_t *bytes)
{
    return memcmp(bytes, EM_SEAL_MAGIC, sizeof EM_SEAL_MAGIC - 1) == 0;
}

static inline em_seal_header em_seal_header_decode(const uint8_t bytes[EM_SEAL_HEADER_BYTES])
{
    return (em_seal_header){{bytes[3], bytes[4]}, bytes[5], em_load_le(bytes + 8, 8)};
}

static inline void em_seal_header_encode(uint8_t bytes[EM_SEAL_HEADER_BYTES], em_seal_header header)
{
    em_store_le(bytes, em_load_le((const uint8_t *)EM_SEAL_MAGIC, 3), 8);
    bytes[3] = header.version.major;
    bytes[4] = header.version.minor;
    bytes[5] = (uint8_t)header.compression;
    em_store_le(bytes + 8, header.size, 8);
}

/* The most that an object with a body of `body_bytes` may take in a file, however compressed. */
static inline uint64_t em_seal_most_stored(uint64_t body_bytes)
{
    return body_bytes + body_bytes / 64 + 1024;
}

#endif
