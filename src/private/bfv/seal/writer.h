/* Writes one of SEAL's objects to the start of a file or of memory. Without compression it keeps no
 * copy of what it is given. The first failure sticks. */
#ifndef EM_PRIVATE_BFV_SEAL_WRITER_H
#define EM_PRIVATE_BFV_SEAL_WRITER_H

#include "private/bfv/seal/header.h"

typedef struct {
    int fd;
    uint8_t *memory; /* if not NULL, it takes the object, and holds em_seal_most_stored() bytes */
} em_seal_sink;

typedef struct em_seal_writer em_seal_writer;

/* NULL if there is no memory. */
em_seal_writer *em_seal_writer_create(em_seal_compression compression);
void em_seal_writer_free(em_seal_writer *writer);

void em_seal_begin(em_seal_writer *writer, em_seal_sink sink, em_seal_version version,
                   uint64_t body_bytes);
void em_seal_put(em_seal_writer *writer, const void *bytes, size_t size);
void em_seal_put_word(em_seal_writer *writer, uint64_t word, size_t size);

/* The header of an object inside this one. */
void em_seal_put_header(em_seal_writer *writer, uint64_t body_bytes);

/* Returns the object's size, or a negated errno value. */
int64_t em_seal_end(em_seal_writer *writer);

#endif
