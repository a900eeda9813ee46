#include "pm/gate.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "pm/complain.h"
#include "pm/relay.h"

/* Connections that may stay open without a hello. */
#define MAX_STRANGERS 32

typedef struct {
    uint32_t proxy_id;
    uint8_t public_key[EM_PUBLIC_KEY_BYTES];
} announcement;

typedef struct {
    enum { UNANNOUNCED, EXPECTED, ADMITTED } state;
    int waited; /* seconds since its announcement */
    uint8_t public_key[EM_PUBLIC_KEY_BYTES];
} proxy;

/* The first of a port's descriptors to poll. The tunnels' follow. */
enum { LISTENER, ANNOUNCEMENTS, OWN_FDS };

typedef struct {
    int listener, admitted;
    int announcements[2];         /* a pipe from Hydra's thread */
    bool resting, warned;         /* after running out of descriptors */
    atomic_bool hydra_has_polled; /* since the last tick */
    atomic_bool misses_a_proxy;
    const em_tunnel_config *config;
    uint32_t proxy_count;
    proxy *proxies;
    size_t count, capacity;
    em_tunnel **tunnels; /* oldest first */
    struct pollfd *fds;
} port;

static port control_port;

static void drop(port *g, size_t index)
{
    em_tunnel_free(g->tunnels[index]);
    g->count--;
    memmove(&g->tunnels[index], &g->tunnels[index + 1], (g->count - index) * sizeof(em_tunnel *));
}

/* Drops the oldest tunnel in `state` if more than `limit` are in it. */
static bool evict(port *g, em_tunnel_state state, size_t limit)
{
    size_t found = 0, oldest = 0;
    for (size_t i = 0; i < g->count; i++)
        if (g->tunnels[i]->state == state && found++ == 0)
            oldest = i;
    if (found > limit)
        drop(g, oldest);
    return found > limit;
}

static bool evict_any(port *g)
{
    return evict(g, EM_TUNNEL_AWAITS_HELLO, 0) || evict(g, EM_TUNNEL_AWAITS_KEY, 0) ||
           evict(g, EM_TUNNEL_AWAITS_PROOF, 0);
}

static void warn_of_shortage(port *g)
{
    if (!g->warned)
        em_complain("mpiexec cannot take a connection: %s. It needs five descriptors for each "
                    "host: raise 'ulimit -n'",
                    strerror(errno));
    g->warned = true;
}

static void admit(port *g, em_tunnel *tunnel)
{
    int local = em_tunnel_attach(tunnel);
    if (local < 0) {
        warn_of_shortage(g);
        tunnel->state = EM_TUNNEL_REJECTED;
        return;
    }
    g->proxies[tunnel->proxy_id].state = ADMITTED;
    if (write(g->admitted, &local, sizeof local) != sizeof local)
        close(local);
}

static bool has_been_answered(const port *g, uint32_t proxy_id)
{
    for (size_t i = 0; i < g->count; i++)
        if (g->tunnels[i]->proxy_id == proxy_id && g->tunnels[i]->state == EM_TUNNEL_AWAITS_PROOF)
            return true;
    return g->proxies[proxy_id].state == ADMITTED;
}

/* Several hellos may claim one id, as whoever sees the ticket can make a claim. A proxy says hello
 * once, so any that follows one that verified is a replay. */
static void answer_if_possible(port *g, em_tunnel *tunnel)
{
    uint32_t id = tunnel->proxy_id;
    if (tunnel->state != EM_TUNNEL_AWAITS_KEY)
        return;
    if (id >= g->proxy_count || has_been_answered(g, id))
        tunnel->state = EM_TUNNEL_REJECTED;
    else if (g->config->terms.key || g->proxies[id].state == EXPECTED)
        em_tunnel_answer(tunnel, g->proxies[id].public_key);
}

static void step(port *g, em_tunnel *tunnel)
{
    em_tunnel_step(tunnel);
    answer_if_possible(g, tunnel);
}

static void take_announcement(port *g)
{
    announcement news;
    if (read(g->announcements[0], &news, sizeof news) != sizeof news ||
        news.proxy_id >= g->proxy_count || g->proxies[news.proxy_id].state != UNANNOUNCED)
        return;
    g->proxies[news.proxy_id].state = EXPECTED;
    memcpy(g->proxies[news.proxy_id].public_key, news.public_key, EM_PUBLIC_KEY_BYTES);
    for (size_t i = 0; i < g->count; i++)
        answer_if_possible(g, g->tunnels[i]);
}

static void count_second(port *g)
{
    /* A key that Hydra is too busy to read, as while it starts many launchers, is not late. */
    bool keys_are_read = atomic_exchange(&g->hydra_has_polled, false);
    for (size_t i = 0; i < g->count; i++)
        if (keys_are_read || g->tunnels[i]->state != EM_TUNNEL_AWAITS_KEY)
            em_tunnel_tick(g->tunnels[i]);
    for (uint32_t id = 0; id < g->proxy_count && !g->misses_a_proxy; id++) {
        proxy *p = &g->proxies[id];
        if (p->state == EXPECTED && ++p->waited > em_tunnel_wait_limit(g->config)) {
            em_complain("proxy %u has started, but its handshake with mpiexec did not finish. "
                        "Check the network between them, -iface and MPIR_CVAR_ENCRYPT_TIMEOUT",
                        (unsigned)id);
            g->misses_a_proxy = true;
        }
    }
    g->resting = false;
}

static void serve(port *g, em_tunnel *tunnel)
{
    step(g, tunnel);
    if (tunnel->state == EM_TUNNEL_VERIFIED)
        admit(g, tunnel);
}

static void accept_one(port *g)
{
    int wire = accept4(g->listener, NULL, NULL, SOCK_CLOEXEC);
    if (wire < 0) {
        if ((errno == EMFILE || errno == ENFILE) && !evict(g, EM_TUNNEL_AWAITS_HELLO, 0)) {
            warn_of_shortage(g);
            g->resting = !evict_any(g);
        }
        return;
    }
    if (g->count == g->capacity && !evict_any(g)) {
        close(wire);
        return;
    }
    em_tunnel *tunnel = em_tunnel_accept(wire, g->config);
    if (!tunnel)
        return;
    g->tunnels[g->count++] = tunnel;
    step(g, tunnel); /* a proxy's hello is here already, so the next line does not drop it */
    (void)evict(g, EM_TUNNEL_AWAITS_HELLO, MAX_STRANGERS);
}

static void drop_finished(port *g)
{
    for (size_t i = g->count; i-- > 0;)
        if (em_tunnel_is_finished(g->tunnels[i]))
            drop(g, i);
}

static void *run(void *argument)
{
    port *g = argument;
    for (time_t last_tick = 0;;) {
        g->fds[LISTENER] = (struct pollfd){.fd = g->resting ? -1 : g->listener, .events = POLLIN};
        g->fds[ANNOUNCEMENTS] = (struct pollfd){.fd = g->announcements[0], .events = POLLIN};
        struct pollfd *fds = g->fds + OWN_FDS;
        for (size_t i = 0; i < g->count; i++)
            em_tunnel_poll_fds(g->tunnels[i], &fds[EM_TUNNEL_POLL_FDS * i]);
        bool tick = em_relay_wait(g->fds, OWN_FDS + EM_TUNNEL_POLL_FDS * g->count, &last_tick);

        for (size_t i = 0; i < g->count; i++, fds += EM_TUNNEL_POLL_FDS)
            if (fds[0].revents || fds[1].revents)
                serve(g, g->tunnels[i]);
        if (tick)
            count_second(g);
        if (g->fds[ANNOUNCEMENTS].revents)
            take_announcement(g);
        if (g->fds[LISTENER].revents)
            accept_one(g);
        drop_finished(g);
    }
    return NULL;
}

int em_gate_open(int listener, const em_tunnel_config *config, int proxies, em_error *error)
{
    port *g = &control_port;
    *g = (port){.config = config, .proxy_count = (uint32_t)proxies};
    g->capacity = (size_t)proxies + MAX_STRANGERS + 1;
    g->proxies = calloc(g->proxy_count, sizeof *g->proxies);
    g->tunnels = calloc(g->capacity, sizeof(em_tunnel *));
    g->fds = calloc(OWN_FDS + EM_TUNNEL_POLL_FDS * g->capacity, sizeof *g->fds);
    g->listener = fcntl(listener, F_DUPFD_CLOEXEC, 0);
    int ends[2];
    /* With TCP_DEFER_ACCEPT, a connection that says nothing stays the kernel's concern. */
    if (!g->proxies || !g->tunnels || !g->fds || g->listener < 0 ||
        fcntl(listener, F_SETFD, FD_CLOEXEC) != 0 || fcntl(listener, F_SETFL, O_NONBLOCK) != 0 ||
        pipe2(ends, O_CLOEXEC) != 0 || pipe2(g->announcements, O_CLOEXEC) != 0 ||
        setsockopt(listener, IPPROTO_TCP, TCP_DEFER_ACCEPT, &config->timeout, sizeof(int)) != 0)
        return em_fail(error, "cannot open mpiexec's control port: %s", strerror(errno));
    g->admitted = ends[1];

    pthread_t thread;
    return em_relay_start(&thread, run, g, error) ? -1 : ends[0];
}

void em_gate_expect(uint32_t proxy_id, const uint8_t public_key[EM_PUBLIC_KEY_BYTES])
{
    announcement news = {.proxy_id = proxy_id};
    memcpy(news.public_key, public_key, EM_PUBLIC_KEY_BYTES);
    if (TEMP_FAILURE_RETRY(write(control_port.announcements[1], &news, sizeof news)) < 0)
        em_give_up("mpiexec cannot reach its control port's thread: %s", strerror(errno));
}

bool em_gate_poll(void)
{
    control_port.hydra_has_polled = true;
    return !control_port.misses_a_proxy;
}

int em_gate_admit(int gate)
{
    int local;
    return TEMP_FAILURE_RETRY(read(gate, &local, sizeof local)) == sizeof local ? local : -1;
}
