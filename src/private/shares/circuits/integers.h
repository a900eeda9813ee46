/* The circuits behind comparison and conversion. Numbers have 64 bits unless it says otherwise,
 * the lowest first. */
#ifndef EM_PRIVATE_SHARES_CIRCUITS_INTEGERS_H
#define EM_PRIVATE_SHARES_CIRCUITS_INTEGERS_H

#include "private/shares/circuits/schedule.h"

typedef enum {
    EM_CIRCUIT_SUM,    /* from u and v, both of `bits`: u + v */
    EM_CIRCUIT_OFFSET, /* from w, and v of `bits`: w + v */
    EM_CIRCUIT_SHIFT,  /* from w, u and v: w + ((u + v) >> bits), where the shift keeps the sign */
    EM_CIRCUIT_EQUAL,  /* from u and v: whether they are equal */
    EM_CIRCUIT_BELOW,  /* from two summands each of a and b: whether a / 2^bits < b, signed */
    EM_CIRCUIT_LEVEL,  /* the same for = */
    EM_CIRCUIT_ABOVE,  /* and for > */
    EM_CIRCUIT_LEAST,  /* from `count` unsigned numbers of `bits`: the least */
    EM_CIRCUIT_NAMES
} em_circuit_name;

/* Those that have been built. Start it zeroed. */
typedef struct {
    em_schedule *schedules[EM_CIRCUIT_NAMES][64 + 1];
} em_circuit_shelf;

/* Returns NULL if memory runs out. A shelf serves one `count` of EM_CIRCUIT_LEAST. */
const em_schedule *em_circuit_get(em_circuit_shelf *shelf, em_circuit_name name, unsigned bits,
                                  unsigned count);

void em_circuit_shelf_clear(em_circuit_shelf *shelf);

#endif
