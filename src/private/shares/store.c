#include "private/shares/store.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define LARGE_BYTES ((size_t)128 << 10)
#define MOST_BYTES_KEPT ((size_t)512 << 20)
enum { MOST_KEPT = 16, LINE_BYTES = 64 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct {
    void *block;
    size_t bytes;
} kept[MOST_KEPT]; /* the oldest first */
static size_t kept_count, kept_bytes;

static size_t bytes_for(size_t words)
{
    return (words * sizeof(uint64_t) / LINE_BYTES + 1) * LINE_BYTES;
}

static void *take_kept(size_t i)
{
    void *block = kept[i].block;
    kept_bytes -= kept[i].bytes;
    memmove(&kept[i], &kept[i + 1], (--kept_count - i) * sizeof *kept);
    return block;
}

static void keep_at_most(size_t count, size_t bytes)
{
    while (kept_count > count || kept_bytes > bytes) {
        size_t size = kept[0].bytes;
        munmap(take_kept(0), size);
    }
}

uint64_t *em_store_take(size_t words)
{
    size_t bytes = bytes_for(words);
    if (bytes < LARGE_BYTES)
        return aligned_alloc(LINE_BYTES, bytes);

    void *block = NULL;
    pthread_mutex_lock(&mutex);
    for (size_t i = kept_count; i-- > 0 && !block;)
        if (kept[i].bytes == bytes)
            block = take_kept(i);
    if (!block)
        keep_at_most(MOST_KEPT, kept_bytes > bytes ? kept_bytes - bytes : 0);
    pthread_mutex_unlock(&mutex);
    if (block)
        return block;

    block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        return NULL;
    (void)madvise(block, bytes, MADV_HUGEPAGE);
    return block;
}

void em_store_give(uint64_t *block, size_t words)
{
    size_t bytes = bytes_for(words);
    if (!block || bytes < LARGE_BYTES) {
        free(block);
    } else if (bytes > MOST_BYTES_KEPT) {
        munmap(block, bytes);
    } else {
        pthread_mutex_lock(&mutex);
        keep_at_most(MOST_KEPT - 1, MOST_BYTES_KEPT - bytes);
        kept[kept_count].block = block;
        kept[kept_count++].bytes = bytes;
        kept_bytes += bytes;
        pthread_mutex_unlock(&mutex);
    }
}

void em_store_empty(void)
{
    pthread_mutex_lock(&mutex);
    keep_at_most(0, 0);
    pthread_mutex_unlock(&mutex);
}
