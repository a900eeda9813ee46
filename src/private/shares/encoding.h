/* Values in a program's memory, to and from a vector's words. */
#ifndef EM_PRIVATE_SHARES_ENCODING_H
#define EM_PRIVATE_SHARES_ENCODING_H

#include "private/shares/vector.h"

/* Fixed-point numbers stay below this many bits, which truncation relies on. */
enum { EM_FIXED_BITS = 62 };

/* Runs `statement` for each i below `count`, with `size` as `bytes`. For the usual sizes that is a
 * constant, so that the compiler replaces copies with moves. */
#define EM_FOR_EACH_VALUE(size, count, statement)                                                  \
    if ((size) == 1) {                                                                             \
        EM_FOR_SIZE(1, count, statement)                                                           \
    } else if ((size) == 4) {                                                                      \
        EM_FOR_SIZE(4, count, statement)                                                           \
    } else if ((size) == 8) {                                                                      \
        EM_FOR_SIZE(8, count, statement)                                                           \
    } else {                                                                                       \
        EM_FOR_SIZE(size, count, statement)                                                        \
    }
#define EM_FOR_SIZE(size, count, statement)                                                        \
    for (size_t i = 0; i < (count); i++) {                                                         \
        const size_t bytes = (size);                                                               \
        statement;                                                                                 \
    }

static inline size_t em_plain_bytes(const em_shape *shape)
{
    return (shape->width + 7) / 8;
}

/* False if one of a fixed-point vector's doubles is too large, or not a number. */
bool em_plain_fit(const em_shape *shape, const void *values);

em_fit em_integers_fit(const void *values, size_t count, unsigned fraction);

/* Encodes the `range` of `values`, which must fit. */
void em_plain_encode(uint64_t *words, const em_shape *shape, const void *values, em_range range);

void em_plain_decode(void *values, em_range range, const em_shape *shape, const uint64_t *words);

#endif
