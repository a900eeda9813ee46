/* The three parties that compute, as one rank of any party sees them.
 *
 * A secret is x0 + x1 + x2 in a ring: 64-bit integers, or 64 bits side by side under XOR and AND.
 * The party in place p holds x[p], its first component, and x[p + 1], its second. Each component
 * has a keystream that only its two holders know. Both must draw from it in the same order. */
#ifndef EM_PRIVATE_SHARES_TRIO_H
#define EM_PRIVATE_SHARES_TRIO_H

#include <stdatomic.h>

#include "crypto/kdf.h"
#include "private/federation/federation.h"
#include "private/shares/circuits/integers.h"
#include "private/shares/kernels.h"

enum { EM_OUTSIDE = -1 };

/* What is sent at once, as a rule. */
enum { EM_TRIO_WORDS = 8192 };

enum { EM_TRIO_MOST_BATCHES = 1024 };

typedef struct em_trio {
    em_federation *federation; /* NULL once it has been left */
    atomic_size_t holders;     /* the federation and each vector */
    int members[3];            /* the party in each place */
    int place;                 /* this party's, or EM_OUTSIDE */
    int lane, lanes;           /* lane is -1 on a rank that holds none */
    unsigned fraction;         /* of fixed-point numbers */
    size_t batches; /* under way at once: more hide a longer trip, and fewer stay in the cache */

    uint8_t history[EM_HASH_BYTES]; /* a digest of the settings and of every call so far */
    uint64_t vectors_made;
    em_circuit_shelf circuits;
    struct em_trio *for_extrema; /* which may run on another thread, each lane by itself */

    bool is_calling;   /* between em_trio_start_call and the call's end */
    bool lacks_memory; /* in this operation */
    uint64_t next_block[EM_PARTIES_MAX];

    /* Any step may use these within a turn. */
    _Alignas(64) uint64_t message[EM_TRIO_WORDS], spare[2][EM_TRIO_WORDS];
} em_trio;

/* Made at first use from the federation's info. Returns NULL with an MPI error class. */
em_trio *em_trio_of(em_federation *federation, int *error_class, em_error *error);

void em_trio_hold(em_trio *trio);
void em_trio_release(em_trio *trio);

static inline int em_trio_next(const em_trio *trio)
{
    return trio->members[(trio->place + 1) % 3];
}

static inline int em_trio_previous(const em_trio *trio)
{
    return trio->members[(trio->place + 2) % 3];
}

/* For places 1 and 2, which both hold x2: the other of them, and that component. */
static inline int em_trio_partner(const em_trio *trio)
{
    return trio->members[3 - trio->place];
}

static inline uint64_t *em_last_component(const em_trio *trio, em_pair pair)
{
    return trio->place == 1 ? pair.second : pair.first;
}

#endif
