/* Bytes that are already encrypted or masked. They are the only payload that src/net authenticates
 * without encrypting it.
 *
 * The type is never defined: a pointer to it is the address of the first byte. Nothing here turns
 * other memory into one. Only src/mpi/coll/encrypted/protection may do that. */
#ifndef EM_NET_CONCEALED_H
#define EM_NET_CONCEALED_H

#include <stddef.h>

typedef struct em_concealed em_concealed;

static inline void *em_concealed_bytes(const em_concealed *concealed)
{
    return (void *)concealed;
}

/* What follows the first `offset` bytes. */
static inline em_concealed *em_concealed_part(const em_concealed *concealed, size_t offset)
{
    return (em_concealed *)((char *)concealed + offset);
}

#endif
