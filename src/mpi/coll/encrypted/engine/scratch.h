/* Working memory, aligned to a cache line. Any thread may call these. */
#ifndef EM_COLL_SCRATCH_H
#define EM_COLL_SCRATCH_H

#include <stddef.h>

/* Ends the job if there is no memory: the other ranks are already waiting for this one. */
void *em_scratch_take(size_t size);

/* NULL is allowed. */
void em_scratch_return(void *buffer);

/* Room for keys, which core dumps leave out. It is wiped when it is returned. */
#define EM_SECRET_SCRATCH_BYTES 2048
void *em_scratch_take_secret(void);
void em_scratch_return_secret(void *buffer);

void em_scratch_finalize(void);

#endif
