/* How a reduction's values become words that add, or XOR, under masks. A complex number is two
 * values. */
#ifndef EM_PRIVATE_ALLREDUCE_ENCODING_H
#define EM_PRIVATE_ALLREDUCE_ENCODING_H

#include <stdbool.h>
#include <stdint.h>

#include "crypto/hear/combine.h"

typedef struct em_encoding em_encoding;
typedef void em_conversion(const em_encoding *encoding, const void *in, void *out, size_t count);

struct em_encoding {
    size_t value_size, word_size;
    em_hear_combine *add, *subtract; /* they count in `step` bytes */
    size_t step;
    em_conversion *encode, *decode; /* NULL where a value is its own word */
    bool needs_noise;               /* `encode` expects secret random words in `out` */
    bool seeks_false;               /* for AND */
    double bound, unit;             /* for reals: a word counts in `unit` */
};

em_encoding em_encoding_of_sum(size_t size);
em_encoding em_encoding_of_xor(size_t size);

/* The total shows no count: a party that is true for OR, or false for AND, gives a random word.
 * Knowing its word, such a party can still tell whether any other gave one. */
typedef enum { EM_LOGICAL_AND, EM_LOGICAL_OR, EM_LOGICAL_XOR } em_logical_op;
em_encoding em_encoding_of_logical(size_t size, em_logical_op op);

/* Fixed point, in a word as wide as the value, with room for the sum over `ranks`. Returns false if
 * such a sum could overflow the value's own format. Conversions need the default float mode. */
bool em_encoding_of_real(em_encoding *encoding, size_t size, double bound, int ranks);

/* How many reals lie outside the bound, NaNs included. */
uint64_t em_count_outliers(const em_encoding *encoding, const void *values, size_t count);

#endif
