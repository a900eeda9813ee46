/* Telling a secret key from a damaged one, whose file has no checksum. */
#ifndef EM_PRIVATE_BFV_SCHEME_KEY_CHECK_H
#define EM_PRIVATE_BFV_SCHEME_KEY_CHECK_H

#include "private/bfv/scheme/context.h"

/* Whether every row is the same polynomial of -1, 0 and 1, and at most half of it is 0. A third is
 * expected, and a key of zeroes would not encrypt at all. Only the verdict depends on the key. */
bool em_bfv_is_secret_key(em_bfv *bfv, const uint64_t *secret_key);

#endif
