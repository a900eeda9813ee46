/* Memory that the processes of one user share on a node.
 *
 * A segment is System V memory that is marked for removal as soon as it exists. So it has no file,
 * takes no room in /dev/shm, and goes when its last process does, however that one ends. Its pages
 * start as zeroes, cost nothing until they are touched, and stay out of core dumps. */
#ifndef EM_SHM_SEGMENT_H
#define EM_SHM_SEGMENT_H

#include <stddef.h>

/* Returns the memory and sets `id`, or returns NULL and sets errno. */
void *em_segment_create(size_t size, int *id);

/* Maps another process's segment, which someone must still hold. NULL and errno on failure. */
void *em_segment_attach(int id, size_t size);

void em_segment_detach(void *memory);

#endif
