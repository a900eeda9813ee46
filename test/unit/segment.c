/* A segment is attached only if it is the one that was named. */
#include <stdbool.h>
#include <sys/shm.h>
#include <unistd.h>

#include "../support/check.h"
#include "shm/segment.h"

enum { SIZE = 100000 };

static bool attaches(const em_segment_name *name, size_t size)
{
    char *memory = em_segment_attach(name, size);
    if (memory) {
        CHECK(memory[SIZE - 1] == 7);
        em_segment_detach(memory);
    }
    return memory != NULL;
}

static void set_access(int id, uid_t owner, unsigned short mode)
{
    struct shmid_ds state = {.shm_perm = {.uid = owner, .gid = getegid(), .mode = mode}};
    CHECK(shmctl(id, IPC_SET, &state) == 0);
}

int main(void)
{
    em_segment_name name, other_name;
    char *memory = em_segment_create(SIZE, &name), *other = em_segment_create(SIZE, &other_name);
    CHECK(memory && other);
    memory[SIZE - 1] = other[SIZE - 1] = 7;
    CHECK(attaches(&name, SIZE) && attaches(&other_name, SIZE));
    CHECK(!attaches(&name, SIZE / 2) && !attaches(&name, 2 * SIZE));

    other_name.id = name.id;
    CHECK(!attaches(&other_name, SIZE));

    set_access(name.id, geteuid(), 0640);
    CHECK(!attaches(&name, SIZE));
    /* Only root is sure to have another user to give it to. */
    if (geteuid() == 0) {
        set_access(name.id, 1, 0600);
        CHECK(!attaches(&name, SIZE));
    }
    set_access(name.id, geteuid(), 0600);
    CHECK(attaches(&name, SIZE));

    em_segment_detach(memory);
    em_segment_detach(other);
    CHECK(!attaches(&name, SIZE));
    CHECK(!em_segment_create(SIZE_MAX / 2 + 1, &name) && !attaches(&name, SIZE));
    return 0;
}
