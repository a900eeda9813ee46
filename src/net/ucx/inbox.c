#ifdef HAVE_UCX
#include "net/ucx/inbox.h"

#include <stdlib.h>

/* The wire stops taking messages from UCX long before this, unless fragments are missing. */
#define TOTAL_MAX_BYTES ((size_t)256 << 20)

/* A smaller fragment would pin a UCX buffer several times its size. */
#define HOLD_MIN_BYTES 4096

typedef struct em_ucx_fragment {
    TAILQ_ENTRY(em_ucx_fragment) order;
    uint64_t position;
    size_t size, read;
    uint8_t *bytes; /* `copy`, or a buffer of UCX's */
    uint8_t copy[];
} fragment;

_Static_assert(sizeof(fragment) < EM_UCX_FRAGMENT_COST, "a fragment's cost must cover its memory");

static uint64_t cost(size_t size)
{
    return size + EM_UCX_FRAGMENT_COST;
}

void em_ucx_inbox_init(em_ucx_inbox *inbox, em_ucx_unread *unread)
{
    *inbox = (em_ucx_inbox){.unread = unread};
    TAILQ_INIT(&inbox->fragments);
}

static void discard(em_ucx_inbox *inbox, fragment *old)
{
    TAILQ_REMOVE(&inbox->fragments, old, order);
    inbox->unread->bytes -= cost(old->size);
    if (old->bytes != old->copy)
        em_ucp.ucp_am_data_release(inbox->unread->worker, old->bytes);
    free(old);
}

void em_ucx_inbox_clear(em_ucx_inbox *inbox)
{
    for (fragment *old = TAILQ_FIRST(&inbox->fragments), *next; old; old = next) {
        next = TAILQ_NEXT(old, order);
        discard(inbox, old);
    }
}

static size_t hand_over(em_ucx_inbox *inbox, const uint8_t *bytes, size_t size)
{
    size = em_min_size(size, inbox->room);
    if (size > 0) {
        memcpy(inbox->out, bytes, size);
        inbox->out += size;
        inbox->room -= size;
    }
    return size;
}

static em_ucx_inbox_result keep(em_ucx_inbox *inbox, fragment *before, const fragment *arrived,
                                bool may_hold)
{
    size_t unread = arrived->size - arrived->read;
    bool holds = may_hold && unread >= HOLD_MIN_BYTES;
    if (inbox->unread->bytes >= TOTAL_MAX_BYTES)
        return EM_UCX_INBOX_FULL;
    fragment *kept = malloc(sizeof *kept + (holds ? 0 : arrived->size));
    if (!kept)
        return EM_UCX_INBOX_NO_MEMORY;
    *kept = *arrived;
    if (!holds) {
        kept->bytes = kept->copy;
        memcpy(kept->copy + kept->read, arrived->bytes + kept->read, unread);
    }
    inbox->unread->bytes += cost(kept->size);
    if (before)
        TAILQ_INSERT_AFTER(&inbox->fragments, before, kept, order);
    else
        TAILQ_INSERT_HEAD(&inbox->fragments, kept, order);
    return holds ? EM_UCX_INBOX_HOLDS : EM_UCX_INBOX_DONE;
}

em_ucx_inbox_result em_ucx_inbox_add(em_ucx_inbox *inbox, uint64_t position, uint8_t *bytes,
                                     size_t size, bool may_hold)
{
    if (position < inbox->position)
        return EM_UCX_INBOX_DONE;
    /* The last fragment may start at the window's edge, and the end may follow it. */
    if (size > EM_UCX_FRAGMENT_MAX_BYTES ||
        position - inbox->position > EM_UCX_WINDOW + cost(EM_UCX_FRAGMENT_MAX_BYTES))
        return EM_UCX_INBOX_INVALID;

    fragment *before = TAILQ_LAST(&inbox->fragments, em_ucx_fragments), *after = NULL;
    for (; before && before->position > position;
         before = TAILQ_PREV(before, em_ucx_fragments, order))
        after = before;
    if (before && before->position == position)
        return EM_UCX_INBOX_DONE;
    if ((before && before->position + cost(before->size) > position) ||
        (after && position + cost(size) > after->position))
        return EM_UCX_INBOX_INVALID;

    fragment arrived = {.position = position, .size = size, .bytes = bytes};
    if (position == inbox->position)
        arrived.read = hand_over(inbox, bytes, size);
    if (size == 0 || arrived.read < size)
        return keep(inbox, before, &arrived, may_hold);
    inbox->position += cost(size);
    return EM_UCX_INBOX_DONE;
}

void em_ucx_inbox_drain(em_ucx_inbox *inbox)
{
    fragment *first = TAILQ_FIRST(&inbox->fragments);
    while (first && first->position == inbox->position && first->size > 0) {
        first->read += hand_over(inbox, first->bytes + first->read, first->size - first->read);
        if (first->read < first->size)
            return;
        fragment *next = TAILQ_NEXT(first, order);
        inbox->position += cost(first->size);
        discard(inbox, first);
        first = next;
    }
}

bool em_ucx_inbox_is_ready(const em_ucx_inbox *inbox)
{
    const fragment *first = TAILQ_FIRST(&inbox->fragments);
    return first && first->position == inbox->position;
}

bool em_ucx_inbox_has_ended(const em_ucx_inbox *inbox)
{
    return em_ucx_inbox_is_ready(inbox) && TAILQ_FIRST(&inbox->fragments)->size == 0;
}

bool em_ucx_inbox_has_gap(const em_ucx_inbox *inbox)
{
    return !TAILQ_EMPTY(&inbox->fragments) && !em_ucx_inbox_is_ready(inbox);
}
#endif
