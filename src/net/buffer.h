/* The shared pool of frame buffers. A connection holds one only while it has half-sent or
 * half-received records, so an idle peer costs none. */
#ifndef EM_NET_BUFFER_H
#define EM_NET_BUFFER_H

#include <stddef.h>
#include <stdint.h>

/* The largest chunk and what may precede it. Pages that are never touched cost nothing. */
#define EM_BUFFER_BYTES ((size_t)1280 << 10)

typedef struct em_buffer {
    struct em_buffer *next_free;
    size_t start, end; /* of the bytes in use */
    _Alignas(64) uint8_t bytes[EM_BUFFER_BYTES];
} em_buffer;

/* Returns an empty buffer, or NULL if the caller should try again later. */
em_buffer *em_buffer_take(void);

/* Puts *buffer, if any, back and clears the pointer. */
void em_buffer_release(em_buffer **buffer);

void em_buffer_free_pool(void);

#endif
