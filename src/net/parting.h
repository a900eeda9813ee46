/* The end of a connection between two jobs. */
#ifndef EM_NET_PARTING_H
#define EM_NET_PARTING_H

#include "net/state.h"

/* Frees the links that have closed in both directions, and returns true if there were any. No
 * poll's results may be at hand. */
bool em_parting_finish(em_net *net);

#endif
