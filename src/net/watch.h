/* Notices open connections that would otherwise wait for ever. */
#ifndef EM_NET_WATCH_H
#define EM_NET_WATCH_H

#include "net/state.h"

/* Call it once a second. */
void em_watch_sweep(em_net *net);

#endif
