/* SEAL's seeded forms store 64 bytes in place of a uniformly random polynomial. Both are public. */
#ifndef EM_PRIVATE_BFV_SEAL_SEED_H
#define EM_PRIVATE_BFV_SEAL_SEED_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t bytes[64];
} em_seal_seed;

/* Fills a row of `degree` residues for each of `count` primes. */
void em_seal_expand(const em_seal_seed *seed, const uint64_t *primes, size_t count, size_t degree,
                    uint64_t *polynomial);

#endif
