/* One turn at all that a network can do without blocking. Both return true if that was anything. */
#ifndef EM_NET_TURN_H
#define EM_NET_TURN_H

#include "net/state.h"

bool em_turn_for_program(em_net *net);

/* Accepts, dials and sends, but reads no connection and makes no callback. */
bool em_turn_for_service(em_net *net);

#endif
