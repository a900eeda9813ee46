/* One sealed connection between mpiexec and a proxy.
 *
 *   Hydra <- socket pair -> link <- TCP: handshake, then records -> link <- socket pair -> Hydra
 *
 * Hydra's own code reads and writes only the socket pair, so it cannot send a byte in the clear
 * and never parses one that has not verified. Nothing here blocks. One thread uses a link at a
 * time. */
#ifndef EM_PM_LINK_H
#define EM_PM_LINK_H

#include <poll.h>

#include "net/handshake.h"

#define EM_LINK_MAX_BODY ((size_t)64 << 10)
#define EM_LINK_MAX_FRAME (EM_LINK_MAX_BODY + EM_RECORD_OVERHEAD)
#define EM_LINK_POLL_FDS 2

typedef enum {
    EM_LINK_AWAITS_HELLO,  /* mpiexec's end */
    EM_LINK_AWAITS_PROOF,  /* mpiexec's end: an empty record shows that the hello was no replay */
    EM_LINK_AWAITS_ANSWER, /* the proxy's end */
    EM_LINK_VERIFIED,      /* waiting for em_link_attach */
    EM_LINK_OPEN,
    EM_LINK_REJECTED /* the handshake failed */
} em_link_state;

typedef struct {
    const uint8_t *at;
    size_t size;
} em_unsent;

typedef struct {
    em_link_state state;
    uint32_t proxy_id;
    int wire, local;
    const em_handshake_terms *terms;
    em_session *session;
    int timeout, waited; /* seconds */
    bool inbound_ended, outbound_ended, wire_lost;
    size_t received;
    em_unsent to_wire, to_local;
    uint8_t in[EM_LINK_MAX_FRAME], out[EM_LINK_MAX_FRAME];
} em_link;

/* Both take over the connected socket `wire`; if there is no memory they close it and return NULL.
 * `terms` must outlive the link. */
em_link *em_link_accept(int wire, const em_handshake_terms *terms, int timeout);
em_link *em_link_connect(int wire, const em_handshake_terms *terms, int timeout, uint32_t proxy_id);

/* Opens a verified link and returns Hydra's end of it, or -1 with errno set. */
int em_link_attach(em_link *link);

/* Says what to wait for before the next em_link_step. */
void em_link_poll_fds(const em_link *link, struct pollfd fds[EM_LINK_POLL_FDS]);

/* Moves up to a record each way. A fault on an open link is printed, and ends Hydra's stream. */
void em_link_step(em_link *link);

/* Call once a second. It ends a link that has stalled for the timeout. */
void em_link_tick(em_link *link);

bool em_link_is_finished(const em_link *link);
void em_link_free(em_link *link);

#endif
