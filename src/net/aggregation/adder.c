#include "net/aggregation/adder.h"

#include <search.h>
#include <stdlib.h>

#include "protocol/chunk_sum.h"

/* One member's place in one sum. */
typedef struct share {
    struct sum *sum;
    em_member *member;
    enum { OFFERED, OWED_CALL, CALLED, ADDED, OWED_SUM } state;
    bool is_in_window;
    LIST_ENTRY(share) in_sum;
    TAILQ_ENTRY(share) in_member;
} share;

/* It lasts for as long as it has shares. */
typedef struct sum {
    em_chunk_id id;
    int arrived, added; /* nodes */
    bool is_spoiled;    /* a member has left, so it holds no data */
    uint8_t *frame;     /* NULL before the first part */
    em_member *payer;   /* NULL before the first offer */
    enum { UNCALLED, AWAITS_TURN, HAS_TURN } turn;
    LIST_HEAD(, share) shares;
    TAILQ_ENTRY(sum) in_payer;
} sum;

struct em_member {
    em_adder *adder;
    void *link;
    TAILQ_HEAD(share_list, share) owed, others;
    int chunks;
    size_t window_bytes;
    TAILQ_HEAD(, sum) awaiting_turn;
    int turns;
    int references; /* one until it leaves, and one for each sum that it pays for */
    bool is_owed_ping, is_newly_owed;
    TAILQ_ENTRY(em_member) in_adder;
    uint8_t call[EM_CHUNK_HEADER_BYTES];
};

/* A chunk takes a share, a sum, a frame and a node of the tree, each with malloc's overhead. */
_Static_assert(EM_AGGREGATION_WINDOW_BYTES + EM_ADDER_MOST_CALLED * EM_AGGREGATION_FRAME_MAX +
                       EM_AGGREGATION_MOST_CHUNKS * (sizeof(share) + sizeof(sum) + 112) <
                   EM_ADDER_MEMBER_BYTES,
               "the stated bound would not hold");

void em_adder_init(em_adder *adder)
{
    *adder = (em_adder){0};
    TAILQ_INIT(&adder->newly_owed);
}

em_member *em_adder_join(em_adder *adder, void *link)
{
    em_member *member = malloc(sizeof *member);
    if (!member)
        return NULL;
    *member = (em_member){.adder = adder, .link = link, .references = 1};
    TAILQ_INIT(&member->owed);
    TAILQ_INIT(&member->others);
    TAILQ_INIT(&member->awaiting_turn);
    adder->members++;
    return member;
}

static void release_member(em_member *member)
{
    if (--member->references > 0)
        return;
    member->adder->members--;
    free(member);
}

static struct share_list *list_of(const share *own)
{
    bool is_owed = own->state == OWED_CALL || own->state == OWED_SUM;
    return is_owed ? &own->member->owed : &own->member->others;
}

static void note_owed(em_member *member)
{
    if (!member->is_newly_owed)
        TAILQ_INSERT_TAIL(&member->adder->newly_owed, member, in_adder);
    member->is_newly_owed = true;
}

static void set_state(share *own, int state)
{
    TAILQ_REMOVE(list_of(own), own, in_member);
    own->state = state;
    TAILQ_INSERT_TAIL(list_of(own), own, in_member);
    if (list_of(own) == &own->member->owed)
        note_owed(own->member);
}

static void advance_shares(sum *total, unsigned from, int to)
{
    for (share *each = LIST_FIRST(&total->shares); each; each = LIST_NEXT(each, in_sum)) {
        if (each->state == from)
            set_state(each, to);
    }
}

/* Every node has come to these sums, so each ends without waiting for another. */
static void call_for_parts(em_member *payer)
{
    for (sum *next;
         payer->turns < EM_ADDER_MOST_CALLED && (next = TAILQ_FIRST(&payer->awaiting_turn));) {
        TAILQ_REMOVE(&payer->awaiting_turn, next, in_payer);
        next->turn = HAS_TURN;
        payer->turns++;
        advance_shares(next, OFFERED, OWED_CALL);
    }
}

static bool is_finished(const sum *total)
{
    return total->added == total->id.nodes;
}

static void free_sum(em_adder *adder, sum *total)
{
    em_member *payer = total->payer;
    if (!is_finished(total))
        tdelete(total, &adder->sums, em_chunk_id_compare);
    if (payer) {
        if (total->turn == AWAITS_TURN)
            TAILQ_REMOVE(&payer->awaiting_turn, total, in_payer);
        payer->turns -= total->turn == HAS_TURN;
        call_for_parts(payer);
        release_member(payer);
    }
    free(total->frame);
    free(total);
}

static void free_share(share *own)
{
    em_member *member = own->member;
    sum *total = own->sum;
    member->chunks--;
    if (own->is_in_window)
        member->window_bytes -= em_chunk_frame_bytes(EM_SUM, &total->id);
    TAILQ_REMOVE(list_of(own), own, in_member);
    LIST_REMOVE(own, in_sum);
    free(own);
    if (LIST_EMPTY(&total->shares))
        free_sum(member->adder, total);
}

static share *any_share_of(const em_member *member)
{
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a share that was freed has left its list
    return TAILQ_EMPTY(&member->owed) ? TAILQ_FIRST(&member->others) : TAILQ_FIRST(&member->owed);
}

void em_member_leave(em_member *member)
{
    for (share *own; (own = any_share_of(member));) {
        sum *total = own->sum;
        if (!is_finished(total)) {
            total->is_spoiled = true;
            free(total->frame);
            total->frame = NULL;
        }
        free_share(own);
    }
    if (member->is_newly_owed)
        TAILQ_REMOVE(&member->adder->newly_owed, member, in_adder);
    release_member(member);
}

static sum *new_sum(em_adder *adder, const em_chunk_id *id)
{
    sum *total = malloc(sizeof *total);
    if (!total)
        return NULL;
    *total = (sum){.id = *id};
    if (tsearch(total, &adder->sums, em_chunk_id_compare))
        return total;
    free(total);
    return NULL;
}

/* `total` is NULL for a chunk that is new. Returns NULL if there is no memory. */
static share *new_share(em_member *member, sum *total, const em_chunk_id *id)
{
    share *own = malloc(sizeof *own);
    if (!own || (!total && !(total = new_sum(member->adder, id)))) {
        free(own);
        return NULL;
    }
    *own = (share){.sum = total, .member = member, .state = OFFERED};
    LIST_INSERT_HEAD(&total->shares, own, in_sum);
    TAILQ_INSERT_TAIL(&member->others, own, in_member);
    member->chunks++;
    total->arrived++;
    return own;
}

static int add_part(share *own, const uint8_t *part, em_error *error)
{
    sum *total = own->sum;
    set_state(own, ADDED);
    if (total->is_spoiled)
        return 0;
    if (total->frame)
        em_chunk_sum_add(&total->id, total->frame, part);
    else if ((total->frame = malloc(em_chunk_frame_bytes(EM_SUM, &total->id))))
        em_chunk_sum_begin(&total->id, total->frame, part);
    else
        return em_fail(error, "the aggregator is out of memory");
    total->added++;
    if (is_finished(total)) {
        tdelete(total, &own->member->adder->sums, em_chunk_id_compare);
        advance_shares(total, ADDED, OWED_SUM);
    }
    return 0;
}

static int take_new_chunk(em_member *member, sum *total, const em_chunk_id *id, const uint8_t *part,
                          em_error *error)
{
    size_t cost = part ? em_chunk_frame_bytes(EM_SUM, id) : 0;
    if (member->chunks == EM_AGGREGATION_MOST_CHUNKS ||
        member->window_bytes + cost > EM_AGGREGATION_WINDOW_BYTES)
        return em_fail(error, "it has more under way than a link may have");
    if (total && total->arrived == id->nodes)
        return em_fail(error, "it sent a chunk that all its nodes had already sent");
    share *own = new_share(member, total, id);
    if (!own)
        return em_fail(error, "the aggregator is out of memory");
    total = own->sum;
    own->is_in_window = part != NULL;
    member->window_bytes += cost;
    if (part && add_part(own, part, error) != 0)
        return -1;
    if (!part && !total->payer) {
        total->payer = member;
        member->references++;
    }
    if (total->payer && total->arrived == id->nodes && !total->is_spoiled) {
        total->turn = AWAITS_TURN;
        TAILQ_INSERT_TAIL(&total->payer->awaiting_turn, total, in_payer);
        call_for_parts(total->payer);
    }
    return 0;
}

int em_member_take(em_member *member, const uint8_t *frame, size_t size, em_error *error)
{
    if (em_is_ping(frame, size)) {
        member->is_owed_ping = true;
        note_owed(member);
        return 0;
    }
    em_aggregation_kind kind;
    em_chunk_id id;
    if (!em_chunk_frame_parse(frame, size, &kind, &id) || (kind != EM_PART && kind != EM_OFFER))
        return em_fail(error, "it sent a frame that is no part or offer");
    sum **found = tfind(&id, &member->adder->sums, em_chunk_id_compare);
    share *own = found ? LIST_FIRST(&(*found)->shares) : NULL;
    while (own && own->member != member)
        own = LIST_NEXT(own, in_sum);
    if (!own)
        return take_new_chunk(member, found ? *found : NULL, &id, kind == EM_PART ? frame : NULL,
                              error);
    if (kind != EM_PART || own->state != CALLED)
        return em_fail(error, "it sent a chunk twice, or before it was called for");
    return add_part(own, frame, error);
}

void *em_adder_next_owed(em_adder *adder)
{
    em_member *member = TAILQ_FIRST(&adder->newly_owed);
    if (!member)
        return NULL;
    TAILQ_REMOVE(&adder->newly_owed, member, in_adder);
    member->is_newly_owed = false;
    return member->link;
}

const uint8_t *em_member_peek(em_member *member, size_t *size)
{
    const share *own = TAILQ_FIRST(&member->owed);
    if (!own)
        return member->is_owed_ping ? em_ping_frame(size) : NULL;
    *size = em_chunk_frame_bytes(own->state == OWED_SUM ? EM_SUM : EM_CALL, &own->sum->id);
    if (own->state == OWED_SUM)
        return own->sum->frame;
    em_chunk_header_write(member->call, EM_CALL, &own->sum->id);
    return member->call;
}

void em_member_pop(em_member *member)
{
    share *own = TAILQ_FIRST(&member->owed);
    if (!own)
        member->is_owed_ping = false;
    else if (own->state == OWED_SUM)
        free_share(own);
    else
        set_state(own, CALLED);
}

bool em_member_has_chunks(const em_member *member)
{
    return member->chunks > 0;
}
