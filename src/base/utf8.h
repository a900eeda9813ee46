/* Tells UTF-8 from other bytes. */
#ifndef EM_BASE_UTF8_H
#define EM_BASE_UTF8_H

#include <stddef.h>

/* The length of the character at `text`, or 0 if it is not UTF-8 (RFC 3629, section 4). */
static inline size_t em_utf8_length(const unsigned char *text)
{
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xc2 || text[0] > 0xf4)
        return 0;
    size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    int lowest = text[0] == 0xe0 ? 0xa0 : text[0] == 0xf0 ? 0x90 : 0x80;
    int highest = text[0] == 0xed ? 0x9f : text[0] == 0xf4 ? 0x8f : 0xbf;
    for (size_t i = 1; i < length; i++, lowest = 0x80, highest = 0xbf)
        if (text[i] < lowest || text[i] > highest)
            return 0;
    return length;
}

#endif
