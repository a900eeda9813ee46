/* Puts the pieces of one incoming stream back in order, and keeps them until they are read. */
#ifndef EM_NET_UCX_INBOX_H
#define EM_NET_UCX_INBOX_H

#include <stdbool.h>
#include <sys/queue.h>

#include "net/ucx/frame.h"

typedef struct {
    TAILQ_HEAD(em_ucx_pieces, em_ucx_piece) pieces; /* by position, never overlapping */
    uint64_t position;                              /* of the first piece not wholly read */

    /* A reader's unfilled buffer. Bytes that are next in order go straight there. */
    uint8_t *out;
    size_t room;
} em_ucx_inbox;

typedef enum {
    EM_UCX_INBOX_DONE,    /* copied, or dropped as a repeat */
    EM_UCX_INBOX_HOLDS,   /* the inbox will pass the bytes to ucp_am_data_release */
    EM_UCX_INBOX_INVALID, /* outside the window, or across another piece */
    EM_UCX_INBOX_FULL
} em_ucx_inbox_result;

void em_ucx_inbox_init(em_ucx_inbox *inbox);
void em_ucx_inbox_clear(em_ucx_inbox *inbox);

/* `position` and `size` may be forged. An empty piece ends the stream. */
em_ucx_inbox_result em_ucx_inbox_add(em_ucx_inbox *inbox, uint64_t position, uint8_t *bytes,
                                     size_t size, bool may_hold);

/* Moves what is next in order to `out`, as far as `room` allows. */
void em_ucx_inbox_drain(em_ucx_inbox *inbox);

/* True if bytes or the end come next. */
bool em_ucx_inbox_is_ready(const em_ucx_inbox *inbox);
bool em_ucx_inbox_has_ended(const em_ucx_inbox *inbox);
/* True if later pieces wait for one that has not come. */
bool em_ucx_inbox_has_gap(const em_ucx_inbox *inbox);

/* The memory that all inboxes hold. */
size_t em_ucx_inbox_total(void);

#endif
