/* The listener's side of opening a connection. Anyone can connect, so a link that has not proved
 * itself gets limited room and time, and its failure ends nothing. */
#ifndef EM_NET_LISTEN_H
#define EM_NET_LISTEN_H

#include "net/state.h"

void em_listen_start(em_net *net);

/* Both return true if they did anything. */
bool em_listen_accept(em_net *net);
bool em_listen_advance(em_link *link);

void em_listen_check_times(em_net *net);

#endif
