/* The local part of a matrix product. */
#ifndef EM_PRIVATE_SHARES_PROTOCOLS_MATRIX_H
#define EM_PRIVATE_SHARES_PROTOCOLS_MATRIX_H

#include "private/shares/vector.h"

typedef struct {
    size_t rows, inner, columns;
} em_dimensions;

/* Leaves this party's term of each output in the result's first component. It is collective over
 * the party's ranks. */
void em_matrix_terms(em_share *result, const em_share *a, const em_share *b, em_dimensions size);

#endif
