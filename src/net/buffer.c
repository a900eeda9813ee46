#include "net/buffer.h"

#include <sys/mman.h>

#include "base/clock.h"

#define POOL_BUFFERS 64

/* A peer that is computing can pin a buffer for hours, so a hard limit could stop everyone else.
 * Past POOL_BUFFERS, the pool grows by at most one buffer in this time. */
#define STUCK_SECONDS 0.01

static em_buffer *free_buffers;
static int allocated;
static double starved_since;

static em_buffer *grow(void)
{
    if (allocated >= POOL_BUFFERS) {
        double now = em_now_coarse();
        if (starved_since == 0)
            starved_since = now;
        if (now - starved_since < STUCK_SECONDS)
            return NULL;
    }
    void *buffer =
        mmap(NULL, sizeof(em_buffer), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffer == MAP_FAILED)
        return NULL;
    /* Huge pages would make the untouched part resident. */
    madvise(buffer, sizeof(em_buffer), MADV_NOHUGEPAGE);
    allocated++;
    starved_since = 0;
    return buffer;
}

em_buffer *em_buffer_take(void)
{
    em_buffer *buffer = free_buffers;
    if (!buffer)
        return grow();
    free_buffers = buffer->next_free;
    return buffer;
}

static void destroy(em_buffer *buffer)
{
    munmap(buffer, sizeof *buffer);
    allocated--;
}

void em_buffer_release(em_buffer **buffer)
{
    em_buffer *released = *buffer;
    if (!released)
        return;
    *buffer = NULL;
    if (allocated > POOL_BUFFERS && free_buffers) {
        destroy(released);
        return;
    }
    released->start = released->end = 0;
    released->next_free = free_buffers;
    free_buffers = released;
}

void em_buffer_free_pool(void)
{
    while (free_buffers) {
        em_buffer *buffer = free_buffers;
        free_buffers = buffer->next_free;
        destroy(buffer);
    }
}
