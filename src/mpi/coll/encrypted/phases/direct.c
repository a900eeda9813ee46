#include "mpi/coll/encrypted/phases/direct.h"

#include <limits.h>

#include "shm/loan.h"

#define MOST_AT_ONCE 16

/* In place, two ranks swap their blocks this much at a time. */
#define SWAP_BYTES ((size_t)240 << 10)

/* A stage has at most one message each way, and begins when the last one's are done. */
typedef enum { IDLE, OFFERING, ANSWERING, MOVING, SWAPPING } stage;

/* What passes between this rank and one other. */
typedef struct {
    stage stage;
    int peer;
    em_block out, in;
    em_coll_message sent, received;

    em_loan own_offer, their_offer;
    bool has_copied, they_have_copied;

    em_range swapping;
    char *scratch;
    em_walk *reading, *writing;
} dealing;

typedef struct {
    int next_turn, turns, busy;
    dealing dealings[MOST_AT_ONCE];
} window;

static void send_and_receive(em_channel *channel, dealing *it, em_block out, em_block in)
{
    if (out.size)
        it->sent = em_send(channel, it->peer, out);
    if (in.size)
        it->received = em_receive(channel, it->peer, in);
}

/* The receiver copies from the sender's buffer, except in a gather, whose root has enough to do. */
static bool senders_copy(const em_plan *plan)
{
    return plan->destination != EM_EVERY_RANK;
}

static em_block *lent_block(const em_plan *plan, dealing *it)
{
    return senders_copy(plan) ? &it->in : &it->out;
}

static em_block *copied_block(const em_plan *plan, dealing *it)
{
    return senders_copy(plan) ? &it->out : &it->in;
}

static void offer(em_pipeline *pipeline, dealing *it)
{
    const em_plan *plan = pipeline->run->plan;
    em_block lent = *lent_block(plan, it);
    it->own_offer = it->their_offer = (em_loan){0};
    if (em_is_packed(lent) && lent.size >= plan->limits.least_lent)
        it->own_offer = em_loan_offer(lent.address, lent.size);
    send_and_receive(
        &pipeline->channel, it, em_bytes(&it->own_offer, lent.size ? sizeof(em_loan) : 0),
        em_bytes(&it->their_offer, copied_block(plan, it)->size ? sizeof(em_loan) : 0));
    it->stage = OFFERING;
}

static void copy_and_answer(em_pipeline *pipeline, dealing *it)
{
    const em_plan *plan = pipeline->run->plan;
    em_block own = *copied_block(plan, it);
    it->they_have_copied = false;
    it->has_copied =
        em_is_packed(own) && own.size && own.size == it->their_offer.size &&
        (senders_copy(plan) ? em_loan_write : em_loan_read)(&it->their_offer, own.address);
    if (it->has_copied)
        em_count(plan->comm->process, EM_BYTES_COPIED_ONCE, own.size);
    send_and_receive(&pipeline->channel, it, em_bytes(&it->has_copied, it->their_offer.size != 0),
                     em_bytes(&it->they_have_copied, it->own_offer.size != 0));
    it->stage = ANSWERING;
}

static void move_the_rest(em_pipeline *pipeline, dealing *it)
{
    if (it->has_copied)
        copied_block(pipeline->run->plan, it)->size = 0;
    if (it->they_have_copied)
        lent_block(pipeline->run->plan, it)->size = 0;
    send_and_receive(&pipeline->channel, it, it->out, it->in);
    it->stage = MOVING;
}

static char *arrival_place(const dealing *it)
{
    return em_is_packed(it->in) ? (char *)it->in.address + it->swapping.first
                                : it->scratch + MIN(SWAP_BYTES, it->in.size);
}

static void swap_next(em_pipeline *pipeline, dealing *it)
{
    em_range *part = &it->swapping;
    em_block_write(it->in, &it->writing, part->first, part->count, arrival_place(it));
    part->first += part->count;
    part->count = MIN(SWAP_BYTES, it->in.size - part->first);
    if (part->count == 0) {
        em_scratch_return(it->scratch);
        it->stage = IDLE;
        return;
    }
    em_block_read(it->in, &it->reading, part->first, part->count, it->scratch);
    send_and_receive(&pipeline->channel, it, em_bytes(it->scratch, part->count),
                     em_bytes(arrival_place(it), part->count));
}

static void begin(em_pipeline *pipeline, dealing *it)
{
    const em_plan *plan = pipeline->run->plan;
    bool is_remote = em_is_remote(plan->comm, it->peer);
    em_count(plan->comm->process, EM_STEPS, is_remote);
    it->sent.request = it->received.request = NULL;
    it->has_copied = it->they_have_copied = false;
    if (it->out.size && it->in.size && it->out.address == it->in.address && plan->is_in_place) {
        it->stage = SWAPPING;
        it->swapping = (em_range){0};
        it->scratch = em_scratch_take(MIN(SWAP_BYTES, it->in.size) << !em_is_packed(it->in));
        swap_next(pipeline, it);
    } else if (!is_remote && plan->limits.least_lent != SIZE_MAX) {
        offer(pipeline, it);
    } else {
        move_the_rest(pipeline, it);
    }
}

/* Without a root, two ranks reach each other in the same turn, so that neither waits for a dealing
 * that the other has no room to begin. A root starts with its neighbours, who can then copy while
 * it sends. */
static int peer_in_turn(const em_plan *plan, int turn)
{
    const em_comm *comm = plan->comm;
    int root = em_plan_root(plan);
    if (root == EM_EVERY_RANK)
        return (turn + comm->size - comm->rank) % comm->size;
    return root == comm->rank ? comm->members[(comm->node_start[comm->node] + turn) % comm->size]
                              : root;
}

static em_block if_direct(const em_plan *plan, const em_blocks *blocks, int peer)
{
    em_block block = em_block_of(blocks, peer);
    return block.size > plan->limits.most_bundled ? block : (em_block){0};
}

/* The run carries a flag for each rank, if any is set. */
void em_forgo_direct_block(em_pipeline *pipeline, int sender)
{
    char **flags = &pipeline->run->carried[0];
    size_t ranks = (size_t)pipeline->channel.comm->size;
    if (!*flags)
        *flags = memset(em_scratch_take(ranks), false, ranks);
    (*flags)[sender] = true;
}

static bool is_forgone(const em_pipeline *pipeline, int sender)
{
    return pipeline->run->carried[0] && pipeline->run->carried[0][sender];
}

/* Returns false if there are no more peers. */
static bool begin_next(em_pipeline *pipeline, window *all, dealing *it)
{
    const em_plan *plan = pipeline->run->plan;
    while (all->next_turn < all->turns) {
        it->peer = peer_in_turn(plan, all->next_turn++);
        if (it->peer == plan->comm->rank)
            continue;
        it->out = if_direct(plan, &plan->sent, it->peer);
        it->in = if_direct(plan, &plan->received, it->peer);
        /* A root's own block is for no other rank. */
        if (plan->destination == plan->comm->rank)
            it->out.size = 0;
        if (plan->source == plan->comm->rank || is_forgone(pipeline, it->peer))
            it->in.size = 0;
        if (it->out.size || it->in.size) {
            begin(pipeline, it);
            return true;
        }
    }
    return false;
}

bool em_start_direct_blocks(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    if (!em_is_last_part(pipeline))
        return true;
    window *all = pipeline->state = em_pipeline_buffer(pipeline, sizeof *all);
    int root = em_plan_root(plan);
    all->turns = root == EM_EVERY_RANK || root == plan->comm->rank ? plan->comm->size : 1;
    all->next_turn = all->busy = 0;
    pipeline->channel.takes_shorter = true;
    while (all->busy < MOST_AT_ONCE && begin_next(pipeline, all, &all->dealings[all->busy]))
        all->busy++;
    return true;
}

static void advance(em_pipeline *pipeline, window *all, dealing *it)
{
    while (it->stage != IDLE && em_message_is_done(&pipeline->channel, &it->sent) &&
           em_message_is_done(&pipeline->channel, &it->received)) {
        pipeline->cursor = (pipeline->cursor + 1) % INT_MAX; /* so that the driver sees it move */
        if (it->stage == OFFERING)
            copy_and_answer(pipeline, it);
        else if (it->stage == ANSWERING)
            move_the_rest(pipeline, it);
        else if (it->stage == SWAPPING)
            swap_next(pipeline, it);
        else
            it->stage = IDLE;
        if (it->stage == IDLE)
            begin_next(pipeline, all, it);
    }
}

bool em_finish_direct_blocks(em_pipeline *pipeline)
{
    if (!em_is_last_part(pipeline))
        return true;
    window *all = pipeline->state;
    bool is_done = true;
    for (int i = 0; i < all->busy; i++) {
        advance(pipeline, all, &all->dealings[i]);
        is_done &= all->dealings[i].stage == IDLE;
    }
    if (is_done)
        em_scratch_return(pipeline->run->carried[0]);
    return is_done;
}
