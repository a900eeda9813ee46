#include "net/other_jobs.h"

#include <stdlib.h>
#include <string.h>

#include "net/dial.h"
#include "net/peer.h"
#include "net/pending.h"
#include "net/queue.h"
#include "net/service.h"

int em_net_open_to_other_jobs(em_net *net, const em_job_identity *own, em_address *address,
                              em_error *error)
{
    em_service_lock(net);
    em_wire_options *options = &net->config.wire_options;
    bool must_widen = options->single_host && net->config.wire_type->widen;
    options->single_host = false;
    int result =
        must_widen ? net->config.wire_type->widen(net->wire, options, &net->address, error) : 0;
    net->jobs[EM_OWN_JOB].identity = *own;
    *address = net->address;
    em_service_unlock(net);
    return result;
}

void em_net_add_job(em_net *net, int job, const em_job_identity *identity)
{
    em_service_lock(net);
    if (net->job_count == 1) { /* Numbers are used in turn, so all get their room at once. */
        em_known_job *jobs = realloc(net->jobs, EM_JOBS_MAX * sizeof *jobs);
        if (!jobs)
            em_net_fail_for_memory(net);
        net->jobs = jobs;
    }
    for (; net->job_count <= job; net->job_count++)
        net->jobs[net->job_count] = (em_known_job){0};
    net->jobs[job] = (em_known_job){.config.size = identity->size,
                                    .peers = calloc((size_t)identity->size, sizeof(em_peer *)),
                                    .identity = *identity};
    if (!net->jobs[job].peers)
        em_net_fail_for_memory(net);
    net->known_ranks += identity->size;
    em_service_unlock(net);
}

void em_net_introduce(em_net *net, em_peer_id id, const char *entry, size_t entry_size)
{
    em_service_lock(net);
    net->jobs[id.job].is_being_left = false;
    if (!em_peer_find(net, id))
        em_peer_add(net, id, entry, entry_size);
    em_service_unlock(net);
}

bool em_net_is_in_touch(em_net *net, int job)
{
    em_service_lock(net);
    const em_known_job *known = &net->jobs[job];
    bool is_in_touch = false;
    for (int rank = 0; rank < known->config.size && !is_in_touch; rank++) {
        const em_peer *peer = known->peers[rank];
        is_in_touch = peer && (peer->link || em_queue_has_messages(peer));
    }
    em_service_unlock(net);
    return is_in_touch;
}

void em_net_leave_job(em_net *net, int job, bool is_ending)
{
    em_service_lock(net);
    em_known_job *known = &net->jobs[job];
    known->is_being_left = true;
    for (int rank = 0; rank < known->config.size; rank++) {
        em_peer *peer = known->peers[rank];
        if (peer && peer->link)
            em_queue_control(peer, is_ending ? EM_ENVELOPE_CLOSE : EM_ENVELOPE_PART,
                             &(em_message){0});
    }
    em_service_unlock(net);
}

void em_net_forget_job(em_net *net, int job)
{
    em_service_lock(net);
    em_known_job *known = &net->jobs[job];
    for (int rank = 0; rank < known->config.size; rank++) {
        em_peer *peer = known->peers[rank];
        if (!peer)
            continue;
        em_dial_cancel(peer);
        em_pending_drop_peer(&net->incoming, peer->id);
        em_peer_free(peer);
    }
    net->known_ranks -= known->config.size;
    free(known->peers);
    *known = (em_known_job){0};
    em_service_unlock(net);
}
