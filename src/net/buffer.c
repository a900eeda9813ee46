#include "net/buffer.h"

#include <sys/mman.h>

#include "base/clock.h"

#define POOL_BUFFERS 64

/* A peer that is computing can hold a buffer for hours, so a hard limit could stop everyone else.
 * Past POOL_BUFFERS, the pool grows by at most one buffer in this time. */
#define GROWTH_SECONDS 0.01

static void put(em_buffer_pool *pool, em_buffer *buffer)
{
    buffer->next_free = pool->free;
    pool->free = buffer;
}

static bool grow(em_buffer_pool *pool)
{
    if (pool->allocated >= POOL_BUFFERS) {
        double now = em_now_coarse();
        if (pool->next_growth == 0)
            pool->next_growth = now + GROWTH_SECONDS;
        if (now < pool->next_growth)
            return false;
    }
    void *buffer =
        mmap(NULL, sizeof(em_buffer), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer == MAP_FAILED)
        return false;
    /* Huge pages would make the untouched part resident. */
    madvise(buffer, sizeof(em_buffer), MADV_NOHUGEPAGE);
    pool->allocated++;
    pool->next_growth = 0;
    put(pool, buffer);
    return true;
}

static void destroy(em_buffer_pool *pool, em_buffer *buffer)
{
    munmap(buffer, sizeof *buffer);
    pool->allocated--;
}

bool em_buffer_pool_start(em_buffer_pool *pool)
{
    while (pool->allocated < EM_DIRECTIONS) {
        if (!grow(pool))
            return false;
    }
    return true;
}

void em_buffer_pool_stop(em_buffer_pool *pool)
{
    while (pool->free) {
        em_buffer *buffer = pool->free;
        pool->free = buffer->next_free;
        destroy(pool, buffer);
    }
}

em_buffer *em_buffer_take(em_buffer_pool *pool, em_direction direction)
{
    em_direction other = direction == EM_SENDING ? EM_RECEIVING : EM_SENDING;
    bool has_spare = pool->free && (pool->free->next_free || pool->taken[other] > 0);
    if (!has_spare && !grow(pool))
        return NULL;
    em_buffer *buffer = pool->free;
    pool->free = buffer->next_free;
    pool->taken[direction]++;
    buffer->direction = direction;
    buffer->start = buffer->end = 0;
    return buffer;
}

void em_buffer_release(em_buffer_pool *pool, em_buffer **buffer)
{
    em_buffer *released = *buffer;
    if (!released)
        return;
    *buffer = NULL;
    pool->taken[released->direction]--;
    if (pool->allocated > POOL_BUFFERS && pool->free)
        destroy(pool, released);
    else
        put(pool, released);
}
