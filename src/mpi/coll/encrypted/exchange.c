#include "mpi/coll/encrypted/exchange.h"

#include "mpi/coll/encrypted/counters.h"
#include "mpi/coll/encrypted/scratch.h"
#include "mpid/sealed/sealed.h"

static int rank_of(const em_exchange *exchange, int member)
{
    const em_group *group = exchange->group;
    const em_comm *comm = exchange->channel->comm;
    if (group->slice < 0)
        return member;
    return comm
        ->members[comm->node_start[member] + em_group_leader(group, comm, member, group->slice)];
}

static bool is_remote(const em_exchange *exchange, int rank)
{
    return em_comm_node_of(exchange->channel->comm, rank) != exchange->channel->comm->node;
}

static void post_receive(em_exchange *exchange)
{
    const em_round *round = &exchange->round;
    const em_step *step = &exchange->step;
    size_t size = step->receive.count * round->element->size;
    char *target = (char *)round->output + step->receive.first * round->element->size;
    if (step->use != EM_STORE)
        target = exchange->scratch = em_scratch_take(size);
    int rank = rank_of(exchange, step->receive_from);
    exchange->received = em_message_receive(exchange->channel, rank, target, size);
    if (!round->is_concealed && is_remote(exchange, rank))
        em_count(EM_BYTES_OPENED, size);
}

static void post_send(em_exchange *exchange)
{
    const em_round *round = &exchange->round;
    const em_step *step = &exchange->step;
    size_t size = step->send.count * round->element->size;
    int rank = rank_of(exchange, step->send_to);
    bool leaves_node = is_remote(exchange, rank);
    exchange->sent = em_message_send(
        exchange->channel, rank, exchange->held + step->send.first * round->element->size, size,
        round->is_concealed && leaves_node ? em_concealed_type() : MPI_BYTE);
    if (leaves_node)
        em_count(round->is_concealed ? EM_BYTES_FORWARDED : EM_BYTES_SEALED, size);
}

/* After the last step, `index` is -1. */
static void begin_step(em_exchange *exchange)
{
    const em_group *group = exchange->group;
    em_place place = {group->size, group->me, group->root, exchange->round.count};
    exchange->step = (em_step){0};
    if (!exchange->round.pattern(place, exchange->index++, &exchange->step)) {
        exchange->index = -1;
        return;
    }
    /* The send goes first: the peer is waiting for it, and nothing arrives before progress. */
    if (exchange->step.send.count)
        post_send(exchange);
    if (exchange->step.receive.count)
        post_receive(exchange);
    em_count(EM_STEPS, exchange->step.send.count || exchange->step.receive.count);
}

static void use_arrival(em_exchange *exchange)
{
    const em_round *round = &exchange->round;
    const em_step *step = &exchange->step;
    if (step->use != EM_STORE) {
        size_t offset = step->receive.first * round->element->size;
        const char *mine = (step->use == EM_WITH_INPUT ? round->input : exchange->held);
        const char *theirs = exchange->scratch;
        bool mine_is_left = step->use == EM_THEIRS_ON_RIGHT;
        em_element_combine(round->element, mine_is_left ? mine + offset : theirs,
                           mine_is_left ? theirs : mine + offset, (char *)round->output + offset,
                           step->receive.count);
        em_scratch_return(exchange->scratch);
    }
    exchange->held = round->output;
}

void em_exchange_start(em_exchange *exchange, const em_round *round, const em_group *group,
                       em_channel *channel)
{
    *exchange =
        (em_exchange){.round = *round, .group = group, .channel = channel, .held = round->input};
    begin_step(exchange);
}

bool em_exchange_advance(em_exchange *exchange, bool *moved)
{
    while (exchange->index >= 0) {
        if (!em_message_is_done(exchange->channel, &exchange->sent) ||
            !em_message_is_done(exchange->channel, &exchange->received))
            return false;
        /* A short message leaves old bytes behind, which a later step would send unencrypted. */
        if (exchange->round.is_concealed && exchange->channel->error != MPI_SUCCESS)
            em_abort("ranks disagree about the count or the type of an allreduce.");
        if (exchange->step.receive.count)
            use_arrival(exchange);
        begin_step(exchange);
        *moved = true;
    }
    return true;
}
