/* One sealed connection between mpiexec and a proxy.
 *
 *   Hydra <- socket pair -> tunnel <- TCP -> tunnel <- socket pair -> Hydra
 *
 *   proxy     claim and hello  -->
 *                              <--  answer          mpiexec
 *             an empty record  -->
 *                              <--  the job secret, as a record
 *
 * Hydra's own code reads and writes only the socket pair, so it cannot send a byte in the clear
 * and never parses one that has not verified. Nothing here blocks. One thread uses a tunnel at a
 * time. */
#ifndef EM_PM_TUNNEL_H
#define EM_PM_TUNNEL_H

#include <poll.h>

#include "net/tcp/liveness.h"
#include "protocol/handshake.h"

#define EM_TUNNEL_MAX_BODY ((size_t)64 << 10)
#define EM_TUNNEL_MAX_FRAME (EM_TUNNEL_MAX_BODY + EM_RECORD_OVERHEAD)
#define EM_TUNNEL_POLL_FDS 2

/* The proxy's id and a check, which tell mpiexec whose public key the hello needs. Without the
 * ticket, a stranger cannot take up one of the places in which hellos wait for their keys. */
#define EM_CLAIM_BYTES 16

typedef struct {
    em_handshake_terms terms;
    const uint8_t *claim_key; /* mpiexec's public key, or else the shared key */
    uint8_t *job_secret;      /* which mpiexec's end sends, and the proxy's receives */
    int timeout;              /* seconds */
} em_tunnel_config;

typedef enum {
    EM_TUNNEL_AWAITS_HELLO,  /* mpiexec's end */
    EM_TUNNEL_AWAITS_KEY,    /* mpiexec's end: waiting for em_tunnel_answer */
    EM_TUNNEL_AWAITS_PROOF,  /* mpiexec's end: an empty record shows that the hello was no replay */
    EM_TUNNEL_AWAITS_ANSWER, /* the proxy's end */
    EM_TUNNEL_AWAITS_SECRET, /* the proxy's end */
    EM_TUNNEL_VERIFIED,      /* waiting for em_tunnel_attach */
    EM_TUNNEL_OPEN,
    EM_TUNNEL_REJECTED /* the handshake failed */
} em_tunnel_state;

typedef struct {
    const uint8_t *at;
    size_t size;
} em_unsent;

typedef struct {
    em_tunnel_state state;
    uint32_t proxy_id;
    int wire, local;
    const em_tunnel_config *config;
    em_session *session;
    int waited; /* seconds */
    em_liveness liveness;
    bool inbound_ended, outbound_ended, wire_lost;
    bool owes_filler;
    size_t received;
    em_unsent to_wire, to_local;
    uint8_t in[EM_TUNNEL_MAX_FRAME], out[EM_TUNNEL_MAX_FRAME];
} em_tunnel;

/* Both take over the connected socket `wire`; if there is no memory they close it and return NULL.
 * `config` must outlive the tunnel. */
em_tunnel *em_tunnel_accept(int wire, const em_tunnel_config *config);
em_tunnel *em_tunnel_connect(int wire, const em_tunnel_config *config, uint32_t proxy_id);

/* Checks the hello against the key of proxy `proxy_id`, which is unused if the ends share a key. */
void em_tunnel_answer(em_tunnel *tunnel, const uint8_t *proxy_public_key);

/* Opens a verified tunnel and returns Hydra's end of it, or -1 with errno set. */
int em_tunnel_attach(em_tunnel *tunnel);

/* Says what to wait for before the next em_tunnel_step. */
void em_tunnel_poll_fds(const em_tunnel *tunnel, struct pollfd fds[EM_TUNNEL_POLL_FDS]);

/* Moves up to a record each way. A fault on an open tunnel is printed, and ends Hydra's stream. */
void em_tunnel_step(em_tunnel *tunnel);

/* How many seconds to wait for bytes that are due. After an outage, TCP may resend them up to twice
 * as late. */
static inline long em_tunnel_wait_limit(const em_tunnel_config *config)
{
    return 2L * config->timeout + 5;
}

/* Call once a second. It ends a tunnel that has stalled, and may queue a record. */
void em_tunnel_tick(em_tunnel *tunnel);

bool em_tunnel_is_finished(const em_tunnel *tunnel);
void em_tunnel_free(em_tunnel *tunnel);

#endif
