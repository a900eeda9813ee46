/* The em_kernels of the two 16-bit real types: IEEE binary16, and bfloat16, which is the upper half
 * of a float. Their bits do not depend on the processor, or on the thread's floating-point mode.
 *
 * A sum or product is rounded to nearest even. The minimum and maximum are those of IEEE 754-2019:
 * -0 is below +0, and a NaN wins. Every NaN that comes out is the positive quiet one with no
 * payload. So all four commute, bit for bit. */
#ifndef EM_COLL_HALF_KERNELS_H
#define EM_COLL_HALF_KERNELS_H

#include <stddef.h>

void em_sum_float16(const void *left, const void *right, void *out, size_t count);
void em_prod_float16(const void *left, const void *right, void *out, size_t count);
void em_min_float16(const void *left, const void *right, void *out, size_t count);
void em_max_float16(const void *left, const void *right, void *out, size_t count);

void em_sum_bfloat16(const void *left, const void *right, void *out, size_t count);
void em_prod_bfloat16(const void *left, const void *right, void *out, size_t count);
void em_min_bfloat16(const void *left, const void *right, void *out, size_t count);
void em_max_bfloat16(const void *left, const void *right, void *out, size_t count);

#endif
