#include "mpid/fixes/on_node_queue.h"

#include "job/abort.h"
#include "job/mpich.h"

#define FIRSTS MPIDI_POSIX_global.per_vci[0].postponed_queue

typedef struct {
    bool has_first;
    em_on_node_send *followers;
} receiver_queue;

static receiver_queue *queues; /* by local rank */

/* Shows that a send has left, where its address cannot: a new one may have the same. */
static unsigned removals;

static receiver_queue *queue_of(int rank)
{
    return &queues[MPIDI_POSIX_global.local_ranks[rank]];
}

bool em_on_node_queue_is_empty(void)
{
    return !queues || !FIRSTS;
}

bool em_on_node_queue_has(int rank)
{
    return FIRSTS && queue_of(rank)->has_first;
}

void em_on_node_queue_add(em_on_node_send *send)
{
    if (!queues) {
        size_t bytes = (size_t)MPIR_Process.local_size * sizeof *queues;
        queues = memset(em_alloc(bytes), 0, bytes);
    }
    receiver_queue *queue = queue_of(send->dst_grank);
    if (queue->has_first)
        DL_APPEND(queue->followers, send);
    else
        DL_APPEND(FIRSTS, send);
    queue->has_first = true;
}

void em_on_node_queue_remove(em_on_node_send *send)
{
    receiver_queue *queue = queue_of(send->dst_grank);
    em_on_node_send *next = queue->followers;
    DL_DELETE(FIRSTS, send);
    removals++;
    queue->has_first = next != NULL;
    if (next) {
        DL_DELETE(queue->followers, next);
        DL_APPEND(FIRSTS, next);
    }
}

static size_t bytes_sent(const em_on_node_send *send)
{
    return send->request ? (size_t)MPIDIG_am_send_async_get_offset(send->request) : 0;
}

em_on_node_retry em_on_node_retry_begin(em_on_node_send *send)
{
    return (em_on_node_retry){send, removals, bytes_sent(send)};
}

bool em_on_node_retry_end(em_on_node_retry retry)
{
    if (removals != retry.removals || bytes_sent(retry.send) != retry.bytes_sent)
        return true;
    DL_DELETE(FIRSTS, retry.send);
    DL_APPEND(FIRSTS, retry.send);
    return false;
}

void em_on_node_queue_free(void)
{
    free(queues);
    queues = NULL;
}
