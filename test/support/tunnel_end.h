/* A launcher tunnel on a socket pair, with the test as its network and its Hydra. */
#ifndef EM_TEST_TUNNEL_END_H
#define EM_TEST_TUNNEL_END_H

#include <sys/socket.h>
#include <unistd.h>

#include "check.h"
#include "pm/tunnel.h"

#define TIMEOUT 3
#define PROXY_ID 7

typedef struct {
    em_tunnel *tunnel;
    int network, hydra;
} end;

static inline end make_end(bool is_proxy, const em_handshake_terms *own_terms)
{
    int pair[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    em_tunnel *tunnel = is_proxy ? em_tunnel_connect(pair[0], own_terms, TIMEOUT, PROXY_ID)
                                 : em_tunnel_accept(pair[0], own_terms, TIMEOUT);
    CHECK(tunnel);
    return (end){tunnel, pair[1], -1};
}

static inline void free_end(end *e)
{
    em_tunnel_free(e->tunnel);
    close(e->network);
    if (e->hydra >= 0)
        close(e->hydra);
}

#endif
