/* On-node messages: each process has one ring of cells in shared memory, which any process fills
 * and only its owner empties, in order.
 *
 * A cell announces itself by its own sequence number, so a small message moves only the cache lines
 * that it occupies. A linked queue with a free list moves about twice as many. A process makes
 * these calls from one thread at a time. */
#ifndef EM_SHM_MAILBOX_H
#define EM_SHM_MAILBOX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The size of the shared memory that em_mailbox_attach needs. */
size_t em_mailbox_bytes(int processes, int cells, size_t cell_bytes);

/* `memory` is zeroed and aligned to 64 bytes. Returns 0, or -1 if there is no memory. */
int em_mailbox_attach(void *memory, int processes, int self, int cells, size_t cell_bytes);
void em_mailbox_detach(void);
bool em_mailbox_is_attached(void);

/* Returns the next cell of `receiver`'s ring, aligned to 16 bytes, or NULL if the ring is full.
 * Fill it and post it before claiming another. */
void *em_mailbox_claim(int receiver);
void em_mailbox_post(void *cell);

/* Returns this process's oldest cell, or NULL. It stays valid until it is consumed, and until then
 * the mailbox is being read and gives no other. */
void *em_mailbox_peek(void);
void em_mailbox_consume(void);

/* How many cells of this process's ring senders have ever claimed, and how many it has consumed. */
uint64_t em_mailbox_cells_claimed(void);
uint64_t em_mailbox_cells_consumed(void);

#endif
