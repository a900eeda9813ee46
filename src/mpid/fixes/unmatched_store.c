#include "mpid/fixes/unmatched_store.h"

#include <sys/queue.h>

#include "job/abort.h"
#include "job/mpich.h"

#define REQUESTS_BEFORE_STORING 8192

typedef struct entry {
    STAILQ_ENTRY(entry) queue;
    uint32_t attributes;
    MPIDIG_hdr_t header;
    char payload[];
} entry;

static STAILQ_HEAD(, entry) store = STAILQ_HEAD_INITIALIZER(store);
static bool is_releasing;

/* Passes on, in order, one sender's messages in one context, up to `last` or else all. Other
 * messages have no order with these. */
static void release_from(int source, int context, const entry *last)
{
    is_releasing = true;
    for (entry **link = &STAILQ_FIRST(&store), *next; (next = *link);) {
        if (next->header.src_rank != source || next->header.context_id != context) {
            link = &STAILQ_NEXT(next, queue);
            continue;
        }
        if (!(*link = STAILQ_NEXT(next, queue)))
            store.stqh_last = link;
        MPIDIG_send_target_msg_cb(&next->header, next->payload, next->header.data_sz,
                                  next->attributes, NULL);
        bool is_last = next == last;
        free(next);
        if (is_last)
            break;
    }
    is_releasing = false;
}

void em_unmatched_store_release(int source, int tag, int context)
{
    const entry *next;
    STAILQ_FOREACH(next, &store, queue)
    {
        const MPIDIG_hdr_t *header = &next->header;
        if (header->context_id == context &&
            (source == MPI_ANY_SOURCE || source == header->src_rank) &&
            (tag == MPI_ANY_TAG || tag == MPIR_TAG_MASK_ERROR_BITS(header->tag))) {
            release_from(header->src_rank, context, next);
            return;
        }
    }
}

bool em_unmatched_store_takes(const void *header, const void *payload, uint32_t attributes)
{
    const MPIR_Object_alloc_t *requests = &MPIR_Request_mem[0];
    if (is_releasing || (STAILQ_EMPTY(&store) &&
                         requests->num_allocated - requests->num_avail < REQUESTS_BEFORE_STORING))
        return false;
    const MPIDIG_hdr_t *envelope = header;
    /* A transport that is still delivering needs the request now. */
    if ((attributes & MPIDIG_AM_ATTR__IS_ASYNC) || envelope->rndv_hdr_sz > 0) {
        release_from(envelope->src_rank, envelope->context_id, NULL);
        return false;
    }
    size_t size = envelope->flags & MPIDIG_AM_SEND_FLAGS_RTS ? 0 : (size_t)envelope->data_sz;
    entry *taken = em_alloc(sizeof *taken + size);
    taken->attributes = attributes;
    taken->header = *envelope;
    if (size > 0)
        memcpy(taken->payload, payload, size);
    STAILQ_INSERT_TAIL(&store, taken, queue);
    return true;
}

void em_unmatched_store_free(void)
{
    for (entry *first; (first = STAILQ_FIRST(&store));) {
        STAILQ_REMOVE_HEAD(&store, queue);
        free(first);
    }
}
