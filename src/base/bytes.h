/* Little-endian integers at any alignment. */
#ifndef EM_BASE_BYTES_H
#define EM_BASE_BYTES_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

/* `size` is at most 8. */
static inline void em_store_le(uint8_t *out, uint64_t value, size_t size)
{
    value = htole64(value);
    memcpy(out, &value, size);
}

static inline uint64_t em_load_le(const uint8_t *in, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, in, size);
    return le64toh(value);
}

static inline size_t em_min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

#endif
