/* The tables and working memory for one set of parameters. One thread may use a context at a time.
 * Tables are filled, and memory touched, only when an operation first needs them. */
#ifndef EM_PRIVATE_BFV_SCHEME_CONTEXT_H
#define EM_PRIVATE_BFV_SCHEME_CONTEXT_H

#include "private/bfv/scheme/parameters.h"
#include "private/bfv/scheme/partition.h"
#include "private/bfv/scheme/words.h"

typedef struct em_bfv em_bfv;

/* Checks the parameters. With no `team`, the context evaluates whole ciphertexts. Returns NULL on
 * failure. It does not communicate. */
em_bfv *em_bfv_create(const em_bfv_parameters *parameters, const em_bfv_team *team,
                      em_error *error);

/* NULL is allowed. */
void em_bfv_destroy(em_bfv *bfv);

/* The name of the kernels in use: "portable", "avx2" or "avx512". The environment variable
 * EMPICH_BFV_KERNELS can name slower ones than the processor allows. All give the same bits. */
const char *em_bfv_kernels_name(const em_bfv *bfv);

#endif
