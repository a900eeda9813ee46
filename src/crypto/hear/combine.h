/* Combining masked data. This is all that a party between the participants has to do, and it takes
 * no key: combine.c depends on nothing else in the library. */
#ifndef EM_CRYPTO_HEAR_COMBINE_H
#define EM_CRYPTO_HEAR_COMBINE_H

#include <stddef.h>

/* The group that a masked value lives in. Lanes are unsigned, in the host's byte order. */
typedef enum {
    EM_HEAR_ADD_8,
    EM_HEAR_ADD_16,
    EM_HEAR_ADD_32,
    EM_HEAR_ADD_64,
    EM_HEAR_ADD_128,
    EM_HEAR_XOR_8,
    EM_HEAR_PAIR_32, /* two words: the first is odd and multiplies, the second adds */
    EM_HEAR_PAIR_64,
} em_hear_lane;

/* The bytes in one lane. */
size_t em_hear_lane_size(em_hear_lane lane);

/* out[i] = left[i] combined with right[i], for `count` lanes of any alignment. `out` may be either
 * input; no other overlap is allowed. Exactly commutative and associative. */
typedef void em_hear_combine(const void *left, const void *right, void *out, size_t count);

em_hear_combine *em_hear_combiner(em_hear_lane lane);

#endif
