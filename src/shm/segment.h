/* Memory that the processes of one user share on a node.
 *
 * A segment is System V memory that is marked for removal as soon as it exists. So it has no file,
 * takes no room in /dev/shm, and goes when its last process does, however that one ends. Its pages
 * start as zeroes, cost nothing until they are touched, and stay out of core dumps. */
#ifndef EM_SHM_SEGMENT_H
#define EM_SHM_SEGMENT_H

#include <stddef.h>
#include <stdint.h>

/* In another IPC namespace the same id can name someone else's memory, so a segment also holds a
 * random token. */
typedef struct {
    int id;
    uint8_t token[16];
} em_segment_name;

/* Returns the memory and fills in `name`. On failure, returns NULL and sets errno, and the name is
 * one that no segment has. */
void *em_segment_create(size_t size, em_segment_name *name);

/* Maps another process's segment, which someone must still hold. Returns NULL and sets errno unless
 * it has this size and token, was made by this user, and is closed to all others. */
void *em_segment_attach(const em_segment_name *name, size_t size);

void em_segment_detach(void *memory);

#endif
