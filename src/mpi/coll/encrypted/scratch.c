#include "mpi/coll/encrypted/scratch.h"

#include "crypto/secret.h"
#include "mpi/coll/encrypted/lock.h"
#include "mpid/sealed/sealed.h"

#define LINE_BYTES 64 /* a buffer's size class stands in the line before it */
#define SMALLEST_CLASS 10
#define LARGEST_KEPT_CLASS 21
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

void *em_scratch_take(size_t size)
{
    int size_class = size <= 1 << SMALLEST_CLASS ? SMALLEST_CLASS : 64 - __builtin_clzll(size - 1);
    void *head = NULL;
    if (size_class <= LARGEST_KEPT_CLASS) {
        head = take_kept(size_class);
        size = (size_t)1 << size_class;
    }
    if (!head && posix_memalign(&head, LINE_BYTES, LINE_BYTES + size) != 0)
        em_abort("out of memory: a collective needs %zu more bytes.", size);
    ((header *)head)->size_class = size_class;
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
    MPL_direct_free(head);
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
        em_abort("out of memory for a collective's key.");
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
    for (int size_class = 0; size_class <= LARGEST_KEPT_CLASS; size_class++) {
        while (kept[size_class])
            MPL_direct_free(take_kept(size_class));
    }
}
