#include "net/tcp/liveness.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#define KEEPALIVE_PROBES 4
#define KEEPALIVE_MAX_SECONDS 32767 /* Linux's limit */

static void set_option(int fd, int level, int name, int value)
{
    (void)setsockopt(fd, level, name, &value, sizeof value);
}

void em_socket_watch(int fd, int timeout)
{
    /* Half the time passes in silence, and half in unanswered probes. */
    int half = timeout / 2 < KEEPALIVE_MAX_SECONDS ? (timeout + 1) / 2 : KEEPALIVE_MAX_SECONDS;
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, half);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, half / KEEPALIVE_PROBES + 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
}

/* Not TCP_USER_TIMEOUT, which also ends a connection whose live receiver keeps its window shut: a
 * rank that is computing, or an mpiexec whose output waits in a pager. */
bool em_socket_is_dead(int fd, int timeout)
{
    struct tcp_info info;
    socklen_t size = sizeof info;
    return getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
           (info.tcpi_retransmits > 2 || info.tcpi_probes > 2) &&
           info.tcpi_last_ack_recv / 1000 >= (unsigned)timeout;
}
