/* Puts the fragments of one incoming stream back in order, and keeps them until they are read. */
#ifndef EM_NET_UCX_INBOX_H
#define EM_NET_UCX_INBOX_H

#include <stdbool.h>
#include <sys/queue.h>

#include "net/ucx/header.h"
#include "net/ucx/library.h"

/* What the inboxes of one wire share. */
typedef struct {
    ucp_worker_h worker;
    size_t bytes; /* that they hold together */
} em_ucx_unread;

typedef struct {
    em_ucx_unread *unread;
    TAILQ_HEAD(em_ucx_fragments, em_ucx_fragment) fragments; /* by position, never overlapping */
    uint64_t position; /* of the first fragment not wholly read */

    /* A reader's unfilled buffer. Bytes that are next in order go straight there. */
    uint8_t *out;
    size_t room;
} em_ucx_inbox;

typedef enum {
    EM_UCX_INBOX_DONE,    /* copied, or dropped as a repeat */
    EM_UCX_INBOX_HOLDS,   /* the inbox will pass the bytes to ucp_am_data_release */
    EM_UCX_INBOX_INVALID, /* outside the window, or across another fragment */
    EM_UCX_INBOX_FULL,    /* too much waits for missing fragments */
    EM_UCX_INBOX_NO_MEMORY
} em_ucx_inbox_result;

void em_ucx_inbox_init(em_ucx_inbox *inbox, em_ucx_unread *unread);
void em_ucx_inbox_clear(em_ucx_inbox *inbox);

/* `position` and `size` may be forged. An empty fragment ends the stream. */
em_ucx_inbox_result em_ucx_inbox_add(em_ucx_inbox *inbox, uint64_t position, uint8_t *bytes,
                                     size_t size, bool may_hold);

/* Moves what is next in order to `out`, as far as `room` allows. */
void em_ucx_inbox_drain(em_ucx_inbox *inbox);

/* True if bytes or the end come next. */
bool em_ucx_inbox_is_ready(const em_ucx_inbox *inbox);
bool em_ucx_inbox_has_ended(const em_ucx_inbox *inbox);
/* True if later fragments wait for one that has not come. */
bool em_ucx_inbox_has_gap(const em_ucx_inbox *inbox);

#endif
