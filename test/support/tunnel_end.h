/* A launcher tunnel on a socket pair, with the test as its network and its Hydra. */
#ifndef EM_TEST_TUNNEL_END_H
#define EM_TEST_TUNNEL_END_H

#include <sys/socket.h>
#include <unistd.h>

#include "check.h"
#include "pm/ticket.h"
#include "pm/tunnel.h"

#define TIMEOUT 3
#define PROXY_ID 5

typedef struct {
    em_tunnel *tunnel;
    int network, hydra;
} end;

typedef struct {
    em_tunnel_config config;
    uint8_t private_key[EM_KEY_BYTES], public_key[EM_PUBLIC_KEY_BYTES], job_secret[EM_KEY_BYTES];
} party;

/* Gives the two each other's public keys, or else `shared_key`, and mpiexec the job secret. */
static inline void introduce(party *proxy, party *mpiexec, const uint8_t *shared_key)
{
    static const em_ticket ticket = {.job_id = "job", .ranks = 4};
    *proxy = (party){.private_key = {[1] = 1}};
    *mpiexec = (party){.private_key = {[1] = 2}, .job_secret = {3}};
    for (party *p = proxy; p; p = p == proxy ? mpiexec : NULL) {
        em_public_key(p->public_key, p->private_key);
        p->config = (em_tunnel_config){.terms = em_ticket_terms(&ticket),
                                       .claim_key = shared_key ? shared_key : mpiexec->public_key,
                                       .job_secret = p->job_secret,
                                       .timeout = TIMEOUT};
        p->config.terms.key = shared_key;
        p->config.terms.private_key = p->private_key;
    }
    proxy->config.terms.peer_public_key = mpiexec->public_key;
    mpiexec->config.terms.peer_public_key = proxy->public_key;
}

static inline end make_end(bool is_proxy, const em_tunnel_config *config)
{
    int pair[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    em_tunnel *tunnel =
        is_proxy ? em_tunnel_connect(pair[0], config, PROXY_ID) : em_tunnel_accept(pair[0], config);
    CHECK(tunnel);
    return (end){tunnel, pair[1], -1};
}

/* Does the gate's part too. */
static inline void step_end(end *e)
{
    em_tunnel_step(e->tunnel);
    if (e->tunnel->state == EM_TUNNEL_AWAITS_KEY) {
        em_tunnel_answer(e->tunnel, e->tunnel->config->terms.peer_public_key);
        em_tunnel_step(e->tunnel);
    }
}

static inline void free_end(end *e)
{
    em_tunnel_free(e->tunnel);
    close(e->network);
    if (e->hydra >= 0)
        close(e->hydra);
}

#endif
