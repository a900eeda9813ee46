/* Memory for shares. Fresh pages cost more than a product does, so large blocks are kept for reuse,
 * but never beyond what was once in use at the same time. Any thread may call. */
#ifndef EM_PRIVATE_SHARES_STORE_H
#define EM_PRIVATE_SHARES_STORE_H

#include <stddef.h>
#include <stdint.h>

/* Returns NULL if there is no memory. The words are not zeroed. */
uint64_t *em_store_take(size_t words);

/* NULL is allowed. */
void em_store_give(uint64_t *block, size_t words);

/* Returns what is kept to the system. */
void em_store_empty(void);

#endif
