/* A network's start, progress and end. */
#include "net/net.h"

#include <stdlib.h>
#include <string.h>

#include "base/workers.h"
#include "net/dial.h"
#include "net/failure.h"
#include "net/link.h"
#include "net/listen.h"
#include "net/peer.h"
#include "net/pending.h"
#include "net/queue.h"
#include "net/service.h"
#include "net/turn.h"

static void free_net(em_net *net)
{
    em_service_free(net);
    em_buffer_pool_stop(&net->buffers);
    for (int job = 0; job < net->job_count; job++)
        free(net->jobs[job].peers);
    free(net->jobs);
    free(net);
}

static em_net *new_net(const em_net_config *config)
{
    em_net *net = calloc(1, sizeof *net);
    if (!net || !(net->jobs = calloc(1, sizeof *net->jobs))) {
        free(net);
        return NULL;
    }
    net->config = *config;
    net->job_count = 1;
    net->known_ranks = config->job.size;
    em_known_job *own = &net->jobs[EM_OWN_JOB];
    own->config = config->job;
    own->peers = calloc((size_t)config->job.size, sizeof(em_peer *));
    em_service_prepare(net);
    em_queue_start(net);
    em_pending_start(net);
    em_listen_start(net);
    if (own->peers && em_buffer_pool_start(&net->buffers))
        return net;
    free_net(net);
    return NULL;
}

em_net *em_net_start(const em_net_config *config, em_address *own, em_error *error)
{
    em_net_forbid_in_children();
    em_net *net = new_net(config);
    if (!net) {
        em_fail(error,
                "rank %d is out of memory for its network buffers. Raise its limit (ulimit -v), or "
                "use fewer ranks per node.",
                config->rank);
        return NULL;
    }
    if ((net->wire = config->wire_type->start(&config->wire_options, own, error))) {
        net->address = *own;
        return net;
    }
    free_net(net);
    return NULL;
}

const char *em_net_interfaces(const em_net *net)
{
    return net->config.wire_type->interfaces(net->wire);
}

void em_net_answer_with(em_net *net, const uint8_t job_value[EM_JOB_VALUE_BYTES])
{
    memcpy(net->jobs[EM_OWN_JOB].answer_value, job_value, EM_JOB_VALUE_BYTES);
}

void em_net_dial_with(em_net *net, const uint8_t job_value[EM_JOB_VALUE_BYTES])
{
    memcpy(net->jobs[EM_OWN_JOB].dial_value, job_value, EM_JOB_VALUE_BYTES);
    net->jobs[EM_OWN_JOB].has_started = true;
}

int em_net_start_service(em_net *net, em_error *error)
{
    return em_service_start(net, error);
}

void em_net_stop_service(em_net *net)
{
    em_service_stop(net);
}

em_message *em_net_send(em_net *net, em_peer_id to, const em_message *message)
{
    em_service_lock(net);
    em_peer *peer = em_peer_get(net, to);
    em_message *queued = em_queue_message(peer, message);
    if (queued && !peer->link)
        em_dial_start(peer);
    if (queued && !net->in_progress)
        em_service_note_queued_send(net);
    em_service_unlock(net);
    return queued;
}

int em_net_probe(em_net *net, em_peer_id id, em_error *error)
{
    if (em_is_same_peer(id, em_in_own_job(net->config.rank)))
        return 1;
    em_service_lock(net);
    em_peer *peer = em_peer_get(net, id);
    int state = peer->link ? 1 : em_dial_probe(peer, error);
    em_service_unlock(net);
    return state;
}

bool em_net_progress(em_net *net)
{
    em_service_lock(net);
    bool worked = false;
    if (!net->in_progress) {
        em_service_note_poll(net);
        net->epoch++;
        net->in_progress = true;
        worked = em_turn_for_program(net);
        net->in_progress = false;
    }
    em_service_unlock(net);
    return worked;
}

int em_net_descriptor(const em_net *net)
{
    return em_wire_descriptor(net->config.wire_type, net->wire, EM_WAKE_FOR_ALL);
}

bool em_net_is_sending(const em_net *net)
{
    return net->unreported > 0;
}

em_net_counts em_net_count(em_net *net)
{
    em_service_lock(net);
    em_net_counts counts = net->counts;
    em_service_unlock(net);
    return counts;
}

/* Returns true once every connection has closed in both directions. */
static bool close_peers(em_net *net)
{
    bool closed = true;
    em_peer *peer;
    LIST_FOREACH(peer, &net->all_peers, all)
    {
        if (!peer->link)
            continue;
        em_queue_control(peer, EM_ENVELOPE_CLOSE, &(em_message){0});
        closed &= peer->close_received;
    }
    return closed && !em_net_is_sending(net);
}

void em_net_stop(em_net *net, void (*idle)(void))
{
    em_service_stop(net);
    em_service_lock(net);
    while (!close_peers(net)) {
        if (!em_net_progress(net))
            idle();
    }
    em_service_unlock(net);
    em_pending_stop(net);
    for (em_peer *peer = LIST_FIRST(&net->all_peers), *next; peer; peer = next) {
        next = LIST_NEXT(peer, all);
        em_dial_cancel(peer);
        if (peer->link)
            em_link_free(peer->link);
        em_peer_free(peer);
    }
    net->config.wire_type->stop(net->wire);
    em_workers_stop();
    free_net(net);
}
