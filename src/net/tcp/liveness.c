#include "net/tcp/liveness.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "net/wire.h"

/* The kernel would give up by its own settings, whatever the timeout. The timeout itself will not
 * do here, as this limit also ends a connection whose live receiver keeps its window shut: a rank
 * that is computing or suspended, or an mpiexec whose output waits in a pager. */
#define KERNEL_LIMIT_MILLISECONDS (21 * 24 * 3600 * 1000)

/* An idle socket sends this many probes in a timeout, and a healthy one is looked at as often. */
#define PROBES_PER_TIMEOUT 8

/* A live host answers within this time. */
#define ANSWER_SECONDS 1.5

/* TCP retries at least this often, but older kernels do not count a retry that the host drops. */
#define RETRY_MAX_SECONDS 120

static void set_option(int fd, int level, int name, int value)
{
    (void)setsockopt(fd, level, name, &value, sizeof value);
}

void em_socket_watch(int fd, int timeout)
{
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, KERNEL_LIMIT_MILLISECONDS);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, timeout / 4 + 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, timeout / PROBES_PER_TIMEOUT + 1);
}

bool em_socket_is_dead(em_liveness *liveness, int fd, int timeout)
{
    double now = em_now_coarse(), probe_seconds = (double)timeout / PROBES_PER_TIMEOUT;
    struct tcp_info info;
    if ((liveness->stage == EM_ANSWERING && now < liveness->stage_ends) ||
        getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) != 0)
        return false;
    unsigned unanswered = (unsigned)info.tcpi_retransmits + info.tcpi_probes;
    bool has_tried_again = unanswered != liveness->unanswered;
    liveness->unanswered = unanswered;
    bool has_answered = liveness->stage != EM_ANSWERING &&
                        now - info.tcpi_last_ack_recv / 1000.0 > liveness->silent_since;

    if (unanswered == 0 || has_answered) {
        *liveness = (em_liveness){.stage_ends = now + probe_seconds};
    } else if (liveness->stage == EM_ANSWERING) {
        liveness->stage = EM_SILENT;
        liveness->silent_since = now;
        liveness->stage_ends = now + timeout + EM_RECOVERY_SECONDS;
    } else if (liveness->stage == EM_SILENT && now >= liveness->stage_ends) {
        liveness->stage = EM_AWAITS_LAST_TRY;
        liveness->stage_ends = now + RETRY_MAX_SECONDS + probe_seconds;
    } else if (liveness->stage == EM_AWAITS_LAST_TRY &&
               (has_tried_again || now >= liveness->stage_ends)) {
        liveness->stage = EM_AWAITS_LAST_ANSWER;
        liveness->stage_ends = now + ANSWER_SECONDS;
    }
    return liveness->stage == EM_AWAITS_LAST_ANSWER && now >= liveness->stage_ends;
}
