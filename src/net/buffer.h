/* A pool of buffers for frames. A connection holds one only while it has half-sent or half-received
 * records, so an idle peer costs none.
 *
 * Neither direction can take the other's last buffer. So when memory runs out, a rank still sends
 * and still receives, to one peer at a time if need be. */
#ifndef EM_NET_BUFFER_H
#define EM_NET_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* The largest chunk and what may precede it. Pages that are never touched cost nothing. */
#define EM_BUFFER_BYTES ((size_t)1280 << 10)

typedef enum { EM_SENDING, EM_RECEIVING, EM_DIRECTIONS } em_direction;

typedef struct em_buffer {
    struct em_buffer *next_free;
    em_direction direction;
    size_t start, end; /* of the bytes in use */
    _Alignas(64) uint8_t bytes[EM_BUFFER_BYTES];
} em_buffer;

/* Starts as zeros. */
typedef struct {
    em_buffer *free;
    int allocated, taken[EM_DIRECTIONS];
    double next_growth;
} em_buffer_pool;

/* Returns false if there is no memory for one buffer in each direction. */
EM_MUST_CHECK bool em_buffer_pool_start(em_buffer_pool *pool);
void em_buffer_pool_stop(em_buffer_pool *pool);

/* Returns an empty buffer, or NULL if the caller should try again later. */
em_buffer *em_buffer_take(em_buffer_pool *pool, em_direction direction);

/* Puts *buffer, if any, back and clears the pointer. */
void em_buffer_release(em_buffer_pool *pool, em_buffer **buffer);

#endif
