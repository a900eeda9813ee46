/* The links that are still in their handshakes. Each ends by being opened or dropped. */
#ifndef EM_NET_PENDING_H
#define EM_NET_PENDING_H

#include "net/state.h"

/* When room is short, an incoming link is kept for this many polled seconds. */
#define EM_KEPT_BEFORE_HELLO_SECONDS 0.25
#define EM_KEPT_AFTER_HELLO_SECONDS 2.0

void em_pending_start(em_net *net);
/* Drops and frees them all. */
void em_pending_stop(em_net *net);

void em_pending_add(em_link *link);

/* Makes the link its peer's connection, drops that peer's other links, and returns the peer. */
em_peer *em_pending_open(em_link *link);

/* A dropped link is freed only by em_pending_free_dropped, as a poll's results may still name it.
 */
void em_pending_drop(em_link *link);
void em_pending_drop_peer(em_link_list *list, em_peer_id peer);
void em_pending_free_dropped(em_net *net);

/* Drops the oldest incoming link that need not be kept, and returns true if there was one. */
bool em_pending_make_room(em_net *net);

/* For when the wire could not make a stream. Returns true if it lacked a file descriptor and one
 * will become free, and false if it lacked nothing. Any other shortage ends the job. */
bool em_pending_relieve_shortage(em_net *net, int error_number);

#endif
