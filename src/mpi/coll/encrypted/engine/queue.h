/* The nonblocking and persistent runs that a process has under way. The caller keeps calls on one
 * list from overlapping.
 *
 * A communicator has only a few nonblocking runs going at once, which bounds scratch memory and the
 * work of one advance. Later ones wait their turn. That is safe because all ranks start them in one
 * order. Persistent runs have no such order, and so never wait. */
#ifndef EM_COLL_QUEUE_H
#define EM_COLL_QUEUE_H

#include "mpi/coll/encrypted/engine/run.h"

/* Takes a run that has been started as far as it can go now. Returns true if it is already over,
 * and otherwise adds it. */
bool em_queue_add(em_run_list *running, em_run *run);

/* Advances each run once, and moves those that are over to `finished`. True if anything moved. */
bool em_queue_advance(em_run_list *running, em_run_list *finished);

#endif
