/* Memory that is aligned to a cache line, and of which some is kept for reuse: fresh pages cost
 * more than the copy that fills them. The caller keeps calls on one pool from overlapping. */
#ifndef EM_BASE_POOL_H
#define EM_BASE_POOL_H

#include <stddef.h>

#define EM_POOL_CLASSES 22

/* It starts as zeroes, apart from the limit. */
typedef struct {
    size_t most_kept_bytes, kept_bytes;
    struct em_pool_header *kept[EM_POOL_CLASSES]; /* class c holds 2^c bytes */
} em_pool;

/* NULL if there is no memory. */
void *em_pool_take(em_pool *pool, size_t size);

/* NULL is allowed. */
void em_pool_return(em_pool *pool, void *buffer);

/* Frees what is kept. */
void em_pool_empty(em_pool *pool);

#endif
