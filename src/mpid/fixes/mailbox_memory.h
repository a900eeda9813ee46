/* Gives the on-node mailbox (shm/mailbox.h) its shared memory. Both calls are collective over the
 * node, and return an MPI error. */
#ifndef EM_FIXES_MAILBOX_MEMORY_H
#define EM_FIXES_MAILBOX_MEMORY_H

int em_mailbox_open(int cells, int cell_bytes);
int em_mailbox_close(void);

#endif
