/* Making, holding and destroying secrets. */
#ifndef EM_CRYPTO_SECRET_H
#define EM_CRYPTO_SECRET_H

#include <stdbool.h>
#include <stddef.h>

#define EM_KEY_BYTES 32

/* Fills `out` from the kernel's generator, or aborts. It is a system call: keep it off fast paths.
 */
void em_random(void *out, size_t size);

/* Zeroes memory in a way that the compiler cannot drop. */
void em_wipe(void *secret, size_t size);

/* Compares in constant time. */
bool em_secret_equal(const void *a, const void *b, size_t size);

/* Returns zeroed whole pages that core dumps leave out, or NULL if there is no memory. */
void *em_secret_alloc(size_t size);

/* Wipes and releases what em_secret_alloc(size) returned. NULL is allowed. */
void em_secret_free(void *secret, size_t size);

#endif
