#include "pm/uplink.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "pm/relay.h"

static em_tunnel *uplink;
static pthread_t relay;
static pid_t owner;

/* Returns when the tunnel has finished or needs attaching. */
static void *run(void *unused)
{
    time_t last_tick = 0;
    while (!em_tunnel_is_finished(uplink) && uplink->state != EM_TUNNEL_VERIFIED) {
        struct pollfd fds[EM_TUNNEL_POLL_FDS];
        em_tunnel_poll_fds(uplink, fds);
        bool tick = em_relay_wait(fds, EM_TUNNEL_POLL_FDS, &last_tick);
        em_tunnel_step(uplink);
        if (tick)
            em_tunnel_tick(uplink);
    }
    return unused;
}

static void deliver_the_rest(void)
{
    if (getpid() != owner) /* a child whose exec failed */
        return;
    shutdown(uplink->local, SHUT_RDWR);
    pthread_join(relay, NULL);
    em_tunnel_free(uplink);
}

int em_uplink_open(int wire, const em_tunnel_config *config, uint32_t proxy_id, em_error *error)
{
    uplink = em_tunnel_connect(wire, config, proxy_id);
    if (!uplink)
        return em_fail(error, "out of memory");
    run(NULL);
    if (uplink->state != EM_TUNNEL_VERIFIED)
        return em_fail(error, "authentication failed: mpiexec gave no valid answer");

    int local = em_tunnel_attach(uplink);
    if (local < 0)
        return em_fail(error, "cannot make a socket pair: %s", strerror(errno));
    owner = getpid();
    if (em_relay_start(&relay, run, NULL, error))
        return -1;
    return atexit(deliver_the_rest) == 0 ? local : em_fail(error, "out of memory");
}
