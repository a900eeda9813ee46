#include "shm/segment.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include "crypto/secret.h"

#define OWNER_ONLY 0600

/* The token follows the caller's `size` bytes. */
static size_t with_token(size_t size)
{
    return size + sizeof(((em_segment_name *)0)->token);
}

static char *map(int id)
{
    char *memory = shmat(id, NULL, 0);
    return (intptr_t)memory == -1 ? NULL : memory;
}

void *em_segment_create(size_t size, em_segment_name *name)
{
    *name = (em_segment_name){.id = -1};
    int id = shmget(IPC_PRIVATE, with_token(size), IPC_CREAT | SHM_NORESERVE | OWNER_ONLY);
    if (id < 0)
        return NULL;
    char *memory = map(id);
    int cause = errno;
    /* Linux still lets others attach after this. */
    shmctl(id, IPC_RMID, NULL);
    errno = cause;
    if (!memory)
        return NULL;
    madvise(memory, size, MADV_DONTDUMP);
    name->id = id;
    em_random(name->token, sizeof name->token);
    memcpy(memory + size, name->token, sizeof name->token);
    return memory;
}

static bool is_named(const char *memory, const em_segment_name *name, size_t size)
{
    struct shmid_ds state;
    return shmctl(name->id, IPC_STAT, &state) == 0 && state.shm_segsz == with_token(size) &&
           state.shm_perm.cuid == geteuid() && state.shm_perm.uid == geteuid() &&
           (state.shm_perm.mode & ACCESSPERMS) == OWNER_ONLY &&
           em_secret_equal(memory + size, name->token, sizeof name->token);
}

/* The checks follow the attaching, because until then the id could pass to another segment. */
void *em_segment_attach(const em_segment_name *name, size_t size)
{
    char *memory = map(name->id);
    if (!memory)
        return NULL;
    if (!is_named(memory, name, size)) {
        em_segment_detach(memory);
        errno = EINVAL;
        return NULL;
    }
    madvise(memory, size, MADV_DONTDUMP);
    return memory;
}

void em_segment_detach(void *memory)
{
    shmdt(memory);
}
