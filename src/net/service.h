/* The service thread, and the lock that it shares with the program.
 *
 * While the program polls, the thread leaves everything to it. Once the polls stop, the thread
 * takes the turns of em_turn_for_service. Messages that arrive never wake it. */
#ifndef EM_NET_SERVICE_H
#define EM_NET_SERVICE_H

#include "net/failure.h"

/* Neither starts nor ends the thread. */
void em_service_prepare(em_net *net);
void em_service_free(em_net *net);

/* As em_net_start_service and em_net_stop_service. */
int em_service_start(em_net *net, em_error *error);
void em_service_stop(em_net *net);

/* For the inline functions below. */
void em_service_wait_for_lock(em_net *net);
void em_service_set_timer(em_net *net);
void em_service_shorten_pause(em_net *net);

static inline bool em_service_has_work(const em_net *net)
{
    return !STAILQ_EMPTY(&net->due_peers) || net->buffers.taken[EM_SENDING] > 0 ||
           !LIST_EMPTY(&net->dials) || net->incoming_count > 0;
}

/* These two enclose every call of the program's that touches what the thread does. They nest. */
static inline void em_service_lock(em_net *net)
{
    em_net_check_usable();
    if (net->service.depth++ > 0)
        return;
    if (pthread_mutex_trylock(&net->service.mutex) != 0)
        em_service_wait_for_lock(net);
    if (net->service.failure.kind != EM_NO_FAILURE)
        em_net_report_held_failure(net);
}

static inline void em_service_unlock(em_net *net)
{
    if (--net->service.depth > 0)
        return;
    if (net->service.needs_timer && em_service_has_work(net))
        em_service_set_timer(net);
    pthread_mutex_unlock(&net->service.mutex);
}

/* These two find a program that computes between a send and its next poll, for less time than the
 * thread's longest pause. The chance that the coarse clock moves is in proportion to that time. */
static inline void em_service_note_queued_send(em_net *net)
{
    net->service.last_queued_send = em_now_coarse();
}

static inline void em_service_note_poll(em_net *net)
{
    if (net->service.last_queued_send > 0 && em_now_coarse() > net->service.last_queued_send)
        em_service_shorten_pause(net);
    net->service.last_queued_send = 0;
}

#endif
