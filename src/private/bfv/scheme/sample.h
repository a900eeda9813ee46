/* The Homomorphic Encryption Standard's distributions, sampled in constant time. Probabilities are
 * right to about 2^-50. */
#ifndef EM_PRIVATE_BFV_SCHEME_SAMPLE_H
#define EM_PRIVATE_BFV_SCHEME_SAMPLE_H

#include "private/bfv/ring/kernels.h"

#define EM_LARGEST_SAMPLE 29

/* Symmetric about 0. A magnitude exceeds i with chance tails[i] / 2^63. */
typedef struct {
    size_t count;
    uint64_t tails[EM_LARGEST_SAMPLE];
} em_distribution;

/* -1, 0 and 1, equally likely. */
em_distribution em_ternary_distribution(void);

/* The discrete Gaussian with standard deviation 3.2. */
em_distribution em_noise_distribution(void);

/* Fills a row with signed words, from BoringSSL's AES-256-CTR under a key of its own. */
void em_sample(const em_kernels *kernels, const em_distribution *distribution, uint64_t *row,
               size_t columns);

#endif
