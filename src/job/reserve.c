#include "job/reserve.h"

#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>

/* Never touched, so it takes no memory. */
#define RESERVE_BYTES ((size_t)1 << 20)

/* hwloc and json-c run while MPI starts, and crash if an allocation fails. */
#define START_BYTES ((size_t)4 << 20)

static void *_Atomic reserve = MAP_FAILED;

static char *take(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

bool em_reserve_would_fit(void)
{
    char *room = take(RESERVE_BYTES);
    return room != MAP_FAILED && munmap(room, RESERVE_BYTES) == 0;
}

bool em_reserve_hold(void)
{
    char *room = take(RESERVE_BYTES + START_BYTES);
    if (room == MAP_FAILED)
        return false;
    munmap(room + RESERVE_BYTES, START_BYTES);
    reserve = room;
    return true;
}

void em_reserve_release(void)
{
    void *held = atomic_exchange(&reserve, MAP_FAILED);
    if (held != MAP_FAILED)
        munmap(held, RESERVE_BYTES);
}
