/* Bytes as hexadecimal digits, with no copy made on the way: the bytes may be a key. */
#ifndef EM_BASE_HEX_H
#define EM_BASE_HEX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Writes 2 * size digits and a zero byte, and returns the zero byte's address. */
static inline char *em_hex_encode(char *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < size; i++) {
        *out++ = digits[bytes[i] >> 4];
        *out++ = digits[bytes[i] & 15];
    }
    *out = '\0';
    return out;
}

/* Returns false unless `text`, of `length` characters, is 2 * size digits in either case. */
static inline bool em_hex_decode(uint8_t *out, size_t size, const char *text, size_t length)
{
    if (length != 2 * size)
        return false;
    for (size_t i = 0; i < length; i++) {
        int c = text[i] >= 'A' && text[i] <= 'F' ? text[i] - 'A' + 'a' : text[i];
        if ((c < '0' || c > '9') && (c < 'a' || c > 'f'))
            return false;
        int digit = c <= '9' ? c - '0' : c - 'a' + 10;
        out[i / 2] = (uint8_t)(i % 2 ? out[i / 2] | digit : digit << 4);
    }
    return true;
}

#endif
