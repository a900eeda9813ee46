#include "base/pool.h"

#include <stdlib.h>

#define LINE_BYTES 64 /* the line before a buffer holds its header */
#define SMALLEST_CLASS 10
#ifdef __SANITIZE_ADDRESS__ /* which sees no overrun within a buffer that is rounded up or kept */
#define KEPT_CLASSES 0
#else
#define KEPT_CLASSES EM_POOL_CLASSES
#endif

typedef struct em_pool_header {
    struct em_pool_header *next;
    int size_class;
} header;

static header *take_kept(em_pool *pool, int size_class)
{
    header *head = pool->kept[size_class];
    if (head) {
        pool->kept[size_class] = head->next;
        pool->kept_bytes -= (size_t)1 << size_class;
    }
    return head;
}

void em_pool_empty(em_pool *pool)
{
    for (int size_class = 0; size_class < EM_POOL_CLASSES; size_class++) {
        for (header *head; (head = take_kept(pool, size_class));)
            free(head);
    }
}

/* Near a limit on memory, the kept buffers may be what is in the way. */
static header *allocate(em_pool *pool, size_t size)
{
    void *memory;
    if (posix_memalign(&memory, LINE_BYTES, size) == 0)
        return memory;
    em_pool_empty(pool);
    return posix_memalign(&memory, LINE_BYTES, size) == 0 ? memory : NULL;
}

void *em_pool_take(em_pool *pool, size_t size)
{
    int size_class = size <= 1 << SMALLEST_CLASS ? SMALLEST_CLASS : 64 - __builtin_clzll(size - 1);
    header *head = NULL;
    if (size_class < KEPT_CLASSES) {
        head = take_kept(pool, size_class);
        size = (size_t)1 << size_class;
    }
    if (!head && !(head = allocate(pool, LINE_BYTES + size)))
        return NULL;
    head->size_class = size_class;
    return (char *)head + LINE_BYTES;
}

void em_pool_return(em_pool *pool, void *buffer)
{
    if (!buffer)
        return;
    header *head = (header *)((char *)buffer - LINE_BYTES);
    size_t size = (size_t)1 << head->size_class;
    if (head->size_class >= KEPT_CLASSES || pool->kept_bytes + size > pool->most_kept_bytes) {
        free(head);
        return;
    }
    head->next = pool->kept[head->size_class];
    pool->kept[head->size_class] = head;
    pool->kept_bytes += size;
}
