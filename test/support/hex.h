/* Test vectors in hexadecimal. */
#ifndef EM_TEST_HEX_H
#define EM_TEST_HEX_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "check.h"

typedef struct {
    size_t size;
    uint8_t at[2048];
} byte_string;

static inline void append_hex(byte_string *out, const char *hex)
{
    for (; *hex; hex += 2) {
        CHECK(hex[1] && out->size < sizeof out->at);
        out->at[out->size++] = (uint8_t)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
    }
}

static inline byte_string from_hex(const char *hex)
{
    byte_string out = {0};
    append_hex(&out, hex);
    return out;
}

static inline bool starts_with_hex(const void *bytes, const char *hex)
{
    byte_string expected = from_hex(hex);
    return memcmp(bytes, expected.at, expected.size) == 0;
}

#endif
