#include "mpi/coll/encrypted/engine/scratch.h"

#include "base/pool.h"
#include "crypto/secret.h"
#include "job/abort.h"
#include "mpi/coll/encrypted/engine/lock.h"

typedef struct header {
    struct header *next;
} header;

static em_pool pool = {.most_kept_bytes = (size_t)8 << 20};
static header *kept_secrets;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void *em_scratch_take(size_t size)
{
    em_lock(&mutex);
    void *buffer = em_pool_take(&pool, size);
    em_unlock(&mutex);
    if (!buffer)
        em_out_of_memory();
    return buffer;
}

void em_scratch_return(void *buffer)
{
    em_lock(&mutex);
    em_pool_return(&pool, buffer);
    em_unlock(&mutex);
}

/* These are kept because mapping a page takes longer than sealing a small piece. */
void *em_scratch_take_secret(void)
{
    em_lock(&mutex);
    header *head = kept_secrets;
    if (head)
        kept_secrets = head->next;
    em_unlock(&mutex);
    if (!head && !(head = em_secret_alloc(EM_SECRET_SCRATCH_BYTES)))
        em_out_of_memory();
    return head;
}

void em_scratch_return_secret(void *buffer)
{
    header *head = buffer;
    em_wipe(buffer, EM_SECRET_SCRATCH_BYTES);
    em_lock(&mutex);
    head->next = kept_secrets;
    kept_secrets = head;
    em_unlock(&mutex);
}

void em_scratch_finalize(void)
{
    while (kept_secrets)
        em_secret_free(em_scratch_take_secret(), EM_SECRET_SCRATCH_BYTES);
    em_pool_empty(&pool);
}
