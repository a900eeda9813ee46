/* Sealed, ordered messages between ranks.
 *
 * A message is a small header and a payload of any size. Connections open on first use. Nothing is
 * delivered before it has been verified, and any failure on an open connection is fatal.
 *
 * A process may have several networks. They share base/workers.h, so only one thread at a time may
 * be in a call to any of them. */
#ifndef EM_NET_NET_H
#define EM_NET_NET_H

#include "net/config.h"
#include "protocol/handshake.h"

/* Starts listening at `own`. Returns NULL and fills `error` on failure. */
EM_MUST_CHECK em_net *em_net_start(const em_net_config *config, em_address *own, em_error *error);

/* The interfaces or devices in use, for people. */
const char *em_net_interfaces(const em_net *net);

/* The job value is bound into handshakes, separately for those that this rank answers and those
 * that it starts: a rank learns the value before the ranks that it passes it to. The second call
 * ends the start-up. */
void em_net_answer_with(em_net *net, const uint8_t job_value[EM_JOB_VALUE_BYTES]);
void em_net_dial_with(em_net *net, const uint8_t job_value[EM_JOB_VALUE_BYTES]);

/* Starts a thread that accepts, completes handshakes and sends while the caller is not polling. It
 * reads no message and makes no callback, so a payload above EM_FREE_EAGER_BYTES that needs `pack`
 * waits for the caller, and so does the report of a failure. Call it once, after the start-up. If
 * it returns em_fail(), the network works without the thread. */
EM_MUST_CHECK int em_net_start_service(em_net *net, em_error *error);

/* Ends that thread, if this process has it. Any thread may call it, even during another call. */
void em_net_stop_service(em_net *net);

/* Returns NULL if the message has been handed to the wire. Otherwise returns the queue's copy,
 * whose cookie the caller may still set, and reports it to `sent` later. The header is copied. */
em_message *em_net_send(em_net *net, em_peer_id to, const em_message *message);

/* Does what can be done without blocking, and returns true if that was anything. Called from a
 * callback, it does nothing. */
bool em_net_progress(em_net *net);

/* A descriptor that is readable while the wire has work for em_net_progress, or -1 if it has no
 * such thing. Time limits and held sends do not show in it. Any thread may call it at any time. */
int em_net_descriptor(const em_net *net);

/* True while a message is queued, partly sent or not yet reported to `sent`. */
bool em_net_is_sending(const em_net *net);

/* Connects without sending. Returns 1 once connected, 0 while trying, or em_fail(). Its failure
 * ends nothing, so it does not wait for an outage to pass. */
int em_net_probe(em_net *net, em_peer_id id, em_error *error);

/* Credit bounds the memory that other ranks can fill with payloads that nobody has asked for yet.
 * A receiver offers it to a peer that has shown a need, and returns it as payloads are consumed. */
void em_net_offer_credit(em_net *net, em_peer_id id);
bool em_net_take_credit(em_net *net, em_peer_id id, uint64_t size);
void em_net_return_credit(em_net *net, em_peer_id id, uint64_t size);

em_net_counts em_net_count(em_net *net);

/* Exchanges an authenticated close with every peer, then frees the network. Every rank must have
 * finished sending. `idle` is called while waiting. */
void em_net_stop(em_net *net, void (*idle)(void));

#endif
