#include "net/failure.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *em_net_forbidden;

static void forbid_in_child(void)
{
    em_net_forbidden = "a forked child of a rank cannot call MPI. End it with _exit, or use exec";
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forbid_in_child);
}

void em_net_forbid_in_children(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
}

/* Not through the `fail` callback: in a child that would end the parent's job. */
void em_net_refuse_use(void)
{
    fprintf(stderr, "Encrypted MPICH: %s.\n", em_net_forbidden);
    _exit(1);
}

void em_net_locate(const em_net *net, em_peer_id id, em_location *location)
{
    if (id.job == EM_OWN_JOB) {
        net->config.callbacks.locate(net->config.context, id, location);
        return;
    }
    const em_peer *peer = net->jobs[id.job].peers[id.rank];
    em_location_read(location, peer->entry, peer->entry_size);
}

em_rank_name em_name_rank(const em_net *net, em_peer_id id)
{
    em_location location;
    em_rank_name name;
    em_net_locate(net, id, &location);
    snprintf(name.text, sizeof name.text, "rank %d%s on host %s", id.rank,
             id.job == EM_OWN_JOB ? "" : " of another job", location.host);
    return name;
}

em_rank_name em_name_own_rank(const em_net *net)
{
    return em_name_rank(net, em_in_own_job(net->config.rank));
}

_Noreturn static void end_job(const em_net *net, em_net_failure cause, const em_error *error)
{
    em_net_forbidden = "MPI was called while the job was ending";
    net->config.callbacks.fail(net->config.context, cause, error->text);
    abort();
}

void em_net_fail(const em_net *net, const char *format, ...)
{
    em_error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.text, sizeof error.text, format, arguments);
    va_end(arguments);
    end_job(net, EM_NET_OTHER_FAILURE, &error);
}

/* Naming a host and ending the job both take callbacks. */
static void hold_if_on_service_thread(em_net *net, em_held_failure failure)
{
    if (!net->service.has_turn)
        return;
    net->service.failure = failure;
    longjmp(net->service.on_failure, 1);
}

/* The host goes unnamed, because asking the launcher for it takes memory. */
void em_net_fail_for_memory(em_net *net)
{
    hold_if_on_service_thread(net, (em_held_failure){.kind = EM_OUT_OF_MEMORY});
    em_net_fail(net,
                "rank %d is out of memory for its messages. Raise its limit (ulimit -v), or use "
                "fewer ranks per node or fewer outstanding messages.",
                net->config.rank);
}

void em_peer_fail_forged(const em_peer *peer)
{
    hold_if_on_service_thread(peer->net, (em_held_failure){.kind = EM_PEER_FORGED, .peer = peer});
    em_net_fail(peer->net,
                "authentication failed for a record from %s to %s: the network changed, replayed "
                "or dropped data. None of it reached the program. Check the path between these "
                "hosts for tampering or faulty hardware.",
                em_name_rank(peer->net, peer->id).text, em_name_own_rank(peer->net).text);
}

void em_peer_fail_lost(const em_peer *peer, int error_number)
{
    hold_if_on_service_thread(peer->net, (em_held_failure){EM_PEER_LOST, peer, error_number});
    if (error_number == ENOMEM)
        em_net_fail_for_memory(peer->net);
    em_error error;
    em_fail(&error,
            "%s lost its connection to %s (%s): that rank ended without MPI_Finalize, or the "
            "network cut the connection. Look for that rank's own error first.",
            em_name_own_rank(peer->net).text, em_name_rank(peer->net, peer->id).text,
            error_number == EPIPE ? "no authenticated close" : strerror(error_number));
    end_job(peer->net, EM_NET_PEER_LOST, &error);
}

void em_net_report_held_failure(em_net *net)
{
    const em_held_failure *failure = &net->service.failure;
    if (failure->kind == EM_PEER_FORGED)
        em_peer_fail_forged(failure->peer);
    if (failure->kind == EM_PEER_LOST)
        em_peer_fail_lost(failure->peer, failure->error_number);
    em_net_fail_for_memory(net);
}

void *em_net_alloc(em_net *net, size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        em_net_fail_for_memory(net);
    return memory;
}
