/* Reads frames from a connection, verifies them and passes them up. Until a record has verified,
 * only its bounded length and its segment bit are used. */
#ifndef EM_NET_RECEIVE_H
#define EM_NET_RECEIVE_H

#include "net/state.h"

/* Returns true if any bytes came. */
bool em_receive_from(em_peer *peer);

#endif
