#include "shm/segment.h"

#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/shm.h>

void *em_segment_create(size_t size, int *id)
{
    *id = shmget(IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
    if (*id < 0)
        return NULL;
    void *memory = em_segment_attach(*id, size);
    int cause = errno;
    /* Linux still lets others attach after this. */
    shmctl(*id, IPC_RMID, NULL);
    errno = cause;
    return memory;
}

void *em_segment_attach(int id, size_t size)
{
    /* From another IPC namespace, the same id could be someone else's segment. */
    struct shmid_ds state;
    if (shmctl(id, IPC_STAT, &state) != 0)
        return NULL;
    if (state.shm_segsz != size) {
        errno = EINVAL;
        return NULL;
    }
    void *memory = shmat(id, NULL, 0);
    if ((intptr_t)memory == -1)
        return NULL;
    madvise(memory, size, MADV_DONTDUMP);
    return memory;
}

void em_segment_detach(void *memory)
{
    shmdt(memory);
}
