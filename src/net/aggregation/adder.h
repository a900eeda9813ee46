/* The aggregator's side of protocol/aggregation.h, for one entry of the roster. No I/O happens
 * here.
 *
 * A member is a link. Every byte is charged to one member, and only that one waits for it: a sum to
 * the windows of those who sent parts unasked, or else to the first who offered. */
#ifndef EM_NET_AGGREGATION_ADDER_H
#define EM_NET_AGGREGATION_ADDER_H

#include <sys/queue.h>

#include "protocol/aggregation.h"

/* The sums that may be called for on one member's account at a time. */
#define EM_ADDER_MOST_CALLED 8

/* What the adder can be made to allocate for one member. */
#define EM_ADDER_MEMBER_BYTES ((size_t)7 << 20)

typedef struct em_member em_member;

typedef struct {
    void *sums;  /* the unfinished ones, for tsearch */
    int members; /* one that has left counts for as long as anything is charged to it */
    TAILQ_HEAD(, em_member) newly_owed;
} em_adder;

/* It needs no release once its members have left. */
void em_adder_init(em_adder *adder);

/* Returns NULL if there is no memory. */
em_member *em_adder_join(em_adder *adder, void *link);

/* The sums that still lacked this member's part are never finished. */
void em_member_leave(em_member *member);

/* Returns 0, or em_fail() with a phrase. The member must then leave. */
EM_MUST_CHECK int em_member_take(em_member *member, const uint8_t *frame, size_t size,
                                 em_error *error);

/* The link of a member that has come to be owed a frame, or NULL. Each is given once. */
void *em_adder_next_owed(em_adder *adder);

/* The next frame that the member is owed, or NULL. It lasts until the next call for this adder. */
const uint8_t *em_member_peek(em_member *member, size_t *size);
void em_member_pop(em_member *member);

bool em_member_has_chunks(const em_member *member);

#endif
