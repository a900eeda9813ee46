/* Sealed notes between neighbours in a tree of all ranks, which begin and end a job. They need no
 * communicator. A note is a text, and a rank sends a neighbour no further note before that
 * neighbour has received the last. */
#ifndef EM_JOB_TREE_H
#define EM_JOB_TREE_H

#include "job/mpich.h"

/* The network's label for a note. Those below it are MPICH's. */
#define EM_TREE_HANDLER MPIDI_AM_HANDLERS_MAX

/* A wait calls this again and again. No wait has a time limit: the other rank may be late or
 * suspended, and the network itself ends the job if a host cannot be reached. */
typedef void em_tree_wait(void);

/* The wait for times when MPICH has no messages of its own. */
void em_tree_poll_network(void);

/* Sends to every child, and waits until the network has sent all that it holds. */
void em_tree_send_down(const char *note, em_tree_wait *wait);

/* Both do nothing on rank 0, where the second returns NULL. A note that has been received stays
 * valid until the next poll. */
void em_tree_send_up(const char *note);
const char *em_tree_receive_from_parent(em_tree_wait *wait);

/* Waits for a note from every child, and calls `take` with each. */
void em_tree_receive_from_children(void (*take)(const char *note, void *context), void *context,
                                   em_tree_wait *wait);

/* For the network's callback. */
void em_tree_deliver(int rank, const char *note);

#endif
