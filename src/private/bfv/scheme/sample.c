#include "private/bfv/scheme/sample.h"

#include <math.h>

#include "base/float_mode.h"
#include "crypto/keystream.h"

#define DEVIATION 3.2

em_distribution em_ternary_distribution(void)
{
    return (em_distribution){1, {UINT64_MAX / 3}};
}

em_distribution em_noise_distribution(void)
{
    em_float_mode mode = em_use_default_float_mode();
    em_distribution distribution = {.count = EM_LARGEST_SAMPLE};
    double tail = 0, total = DEVIATION * sqrt(2 * M_PI);
    for (int x = EM_LARGEST_SAMPLE; x > 0; x--) {
        tail += 2 * exp(-x * x / (2 * DEVIATION * DEVIATION)) / total;
        distribution.tails[x - 1] = tail * 0x1p63;
    }
    em_restore_float_mode(mode);
    return distribution;
}

void em_sample(const em_kernels *kernels, const em_distribution *distribution, uint64_t *row,
               size_t columns)
{
    struct {
        uint8_t key[EM_KEY_BYTES];
        em_keystream keystream;
    } secret;
    em_random(secret.key, sizeof secret.key);
    em_keystream_init_with(&secret.keystream, secret.key, EM_PROVIDER_BORINGSSL);
    em_keystream_read(&secret.keystream, 0, 0, row, columns * sizeof *row);
    em_wipe(&secret, sizeof secret);
    kernels->sample(row, distribution->tails, distribution->count, columns);
}
