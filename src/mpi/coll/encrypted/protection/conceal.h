/* The one way to make a concealed buffer, which leaves the node without being encrypted again. Only
 * this folder may include this file. */
#ifndef EM_COLL_CONCEAL_H
#define EM_COLL_CONCEAL_H

#include "net/concealed.h"

/* Every byte that a round will send from `bytes` must be sealed or masked by now, or be received
 * into it first. */
static inline em_concealed *em_conceal(void *bytes)
{
    return (em_concealed *)bytes;
}

#endif
