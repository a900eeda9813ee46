/* The connector's side of opening a connection.
 *
 * An attempt is one link over one of the peer's routes, and a round tries every route. Rounds are
 * repeated until a link opens, the peer has clearly refused, or its host has been out of reach for
 * the timeout. Then the job ends, if a message is waiting. Only reaching the host is timed: its
 * rank may be computing, and answer hours later. */
#ifndef EM_NET_DIAL_H
#define EM_NET_DIAL_H

#include "net/state.h"

/* For a peer with no connection. Starts dialing, unless that is under way. */
void em_dial_start(em_peer *peer);

/* The same, but returns em_fail() after a few failed rounds, and 0 until then. */
int em_dial_probe(em_peer *peer, em_error *error);

/* Returns true if it did anything. */
bool em_dial_advance(em_link *link);

/* The peer has a connection now, whoever dialed. Its queued messages leave. */
void em_dial_finish(em_peer *peer);

/* Stops dialing the peer, if that is under way. */
void em_dial_cancel(em_peer *peer);

void em_dial_check_times(em_net *net);

/* Call it once a second. */
void em_dial_sweep(em_net *net);

#endif
