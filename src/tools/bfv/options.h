/* The command line of empich bfv. */
#ifndef EM_TOOLS_BFV_OPTIONS_H
#define EM_TOOLS_BFV_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "tools/cli.h"

typedef enum { EM_KEYGEN, EM_ENCRYPT, EM_DECRYPT, EM_ADD, EM_MULTIPLY } em_bfv_action;

typedef struct {
    em_bfv_action action;
    const char *name; /* the action's */
    const char *operands[2], *output;
    const char *parameters, *secret_key, *public_key, *relin_keys;
    const char *compression;
    bool split, is_unsigned, noise_budget, quiet;
    int64_t count; /* of values to decrypt, or 0 for all */

    int depth, degree, plain_bits, primes, prime_bits[EM_CLI_MAX_ITEMS];
    int64_t plain_modulus;
} em_bfv_options;

/* Exits after help, or at a mistake. */
void em_bfv_read_options(int argc, char **argv, em_bfv_options *options);

#endif
