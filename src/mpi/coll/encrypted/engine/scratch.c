#include "mpi/coll/encrypted/engine/scratch.h"

#include <stdlib.h>

#include "crypto/secret.h"
#include "job/abort.h"
#include "mpi/coll/encrypted/engine/lock.h"

#define LINE_BYTES 64 /* the line before a buffer holds its header */
#define SMALLEST_CLASS 10
#ifdef __SANITIZE_ADDRESS__ /* which sees no overrun within a buffer that is rounded up or kept */
#define LARGEST_KEPT_CLASS 0
#else
#define LARGEST_KEPT_CLASS 21
#endif
#define MOST_KEPT_BYTES ((size_t)8 << 20)

/* Class c holds 2^c bytes. */
typedef struct header {
    struct header *next;
    int size_class;
} header;

static header *kept[LARGEST_KEPT_CLASS + 1];
static size_t kept_bytes;
static header *kept_secrets;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static header *take_kept(int size_class)
{
    em_lock(&mutex);
    header *head = kept[size_class];
    if (head) {
        kept[size_class] = head->next;
        kept_bytes -= (size_t)1 << size_class;
    }
    em_unlock(&mutex);
    return head;
}

static void free_kept(void)
{
    for (int size_class = SMALLEST_CLASS; size_class <= LARGEST_KEPT_CLASS; size_class++) {
        for (header *head; (head = take_kept(size_class));)
            free(head);
    }
}

/* Near a limit on memory, the kept buffers may be what is in the way. */
static void *allocate(size_t size)
{
    void *memory;
    if (posix_memalign(&memory, LINE_BYTES, size) == 0)
        return memory;
    free_kept();
    if (posix_memalign(&memory, LINE_BYTES, size) != 0)
        em_out_of_memory();
    return memory;
}

void *em_scratch_take(size_t size)
{
    int size_class = size <= 1 << SMALLEST_CLASS ? SMALLEST_CLASS : 64 - __builtin_clzll(size - 1);
    header *head = NULL;
    if (size_class <= LARGEST_KEPT_CLASS) {
        head = take_kept(size_class);
        size = (size_t)1 << size_class;
    }
    if (!head)
        head = allocate(LINE_BYTES + size);
    head->size_class = size_class;
    return (char *)head + LINE_BYTES;
}

void em_scratch_return(void *buffer)
{
    if (!buffer)
        return;
    header *head = (header *)((char *)buffer - LINE_BYTES);
    size_t size = (size_t)1 << head->size_class;
    em_lock(&mutex);
    if (head->size_class <= LARGEST_KEPT_CLASS && kept_bytes + size <= MOST_KEPT_BYTES) {
        head->next = kept[head->size_class];
        kept[head->size_class] = head;
        kept_bytes += size;
        head = NULL;
    }
    em_unlock(&mutex);
    free(head);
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
    free_kept();
}
