/* What all ranks of all parties must give alike in one call. */
#ifndef EM_PRIVATE_FEDERATION_TERMS_H
#define EM_PRIVATE_FEDERATION_TERMS_H

#include <stdint.h>

#define EM_TERMS_DIGEST_BYTES 16

/* Parties that differ read each other's terms in their errors. What does not apply stays zero. */
typedef struct {
    const char *name;      /* such as "EMPICH_Allreduce"; 31 characters count */
    const char *operation; /* such as "MPI_SUM"; 11 characters count */
    const char *type;      /* an em_value_type's name; 11 characters count */
    uint64_t count;
    double bound;
    uint8_t digest[EM_TERMS_DIGEST_BYTES]; /* of whatever else must agree */
    int lanes; /* only lanes below this may send or receive. Lane 0 always may. */
} em_terms;

#endif
