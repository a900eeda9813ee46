#include "mpi/coll/encrypted/engine/exchange.h"

#include "job/abort.h"
#include "mpi/coll/encrypted/engine/element.h"
#include "mpi/coll/encrypted/engine/scratch.h"

static int rank_of(const em_exchange *exchange, int member)
{
    const em_group *group = exchange->group;
    const em_comm *comm = exchange->channel->comm;
    if (group->slice < 0)
        return member;
    int leader = em_group_leader(group, comm, member, group->slice);
    return comm->members[comm->node_start[member] + leader];
}

/* From a pattern's units to bytes. */
static em_range in_bytes(const em_round *round, em_range units)
{
    if (!round->cuts)
        return (em_range){units.first * round->unit, units.count * round->unit};
    size_t first = round->cuts[units.first];
    return (em_range){first, round->cuts[units.first + units.count] - first};
}

static void post_receive(em_exchange *exchange)
{
    const em_round *round = &exchange->round;
    const em_step *step = &exchange->step;
    char *target = (char *)round->output + step->receive.first;
    if (step->use != EM_STORE)
        target = exchange->scratch = em_scratch_take(step->receive.count);
    exchange->received = em_receive(exchange->channel, rank_of(exchange, step->receive_from),
                                    em_bytes(target, step->receive.count));
    exchange->received.is_opened &= !round->concealed;
}

static void post_send(em_exchange *exchange)
{
    const em_round *round = &exchange->round;
    em_channel *channel = exchange->channel;
    em_range part = exchange->step.send;
    int rank = rank_of(exchange, exchange->step.send_to);
    if (!round->concealed) {
        exchange->sent = em_send(channel, rank, em_bytes(exchange->held + part.first, part.count));
        return;
    }
    em_coll_message message = em_runtime_send_concealed(
        channel, rank, em_concealed_part(round->concealed, part.first), part.count);
    exchange->sent = em_count_sent(channel, rank, EM_BYTES_FORWARDED, message);
}

static void begin_step(em_exchange *exchange)
{
    em_step *step = &exchange->step;
    *step = (em_step){0};
    if (!exchange->round.pattern(exchange->place, exchange->index++, step)) {
        exchange->index = -1;
        return;
    }
    step->send = in_bytes(&exchange->round, step->send);
    step->receive = in_bytes(&exchange->round, step->receive);
    /* The send goes first: the peer is waiting for it, and nothing arrives before progress. */
    if (step->send.count)
        post_send(exchange);
    if (step->receive.count)
        post_receive(exchange);
    em_count(exchange->channel->comm->process, EM_STEPS, step->send.count || step->receive.count);
}

static void use_arrival(em_exchange *exchange)
{
    const em_round *round = &exchange->round;
    const em_step *step = &exchange->step;
    if (step->use != EM_STORE) {
        size_t offset = step->receive.first;
        const char *mine = (step->use == EM_WITH_INPUT ? round->input : exchange->held);
        const char *theirs = exchange->scratch;
        bool mine_is_left = step->use == EM_THEIRS_ON_RIGHT;
        em_combine(round->element, mine_is_left ? mine + offset : theirs,
                   mine_is_left ? theirs : mine + offset, (char *)round->output + offset,
                   step->receive.count);
        em_scratch_return(exchange->scratch);
    }
    exchange->held = round->output;
}

void em_exchange_start(em_exchange *exchange, const em_group *group, em_channel *channel)
{
    em_round *round = &exchange->round;
    if (round->concealed)
        round->input = round->output = em_concealed_bytes(round->concealed);
    exchange->group = group;
    exchange->channel = channel;
    exchange->held = round->input;
    size_t units = round->cuts ? (size_t)group->size : round->size / round->unit;
    exchange->place = (em_place){group->size, group->me, group->root, units};
    exchange->index = 0;
    exchange->sent.request = exchange->received.request = NULL;
    begin_step(exchange);
}

bool em_exchange_advance(em_exchange *exchange)
{
    while (exchange->index >= 0) {
        if (!em_message_is_done(exchange->channel, &exchange->sent) ||
            !em_message_is_done(exchange->channel, &exchange->received))
            return false;
        /* A short message leaves old bytes behind, which a later step would send unencrypted. */
        if (exchange->round.concealed && exchange->channel->error)
            em_abort("ranks disagree about the count or the type of an allreduce.");
        if (exchange->step.receive.count)
            use_arrival(exchange);
        begin_step(exchange);
    }
    return true;
}
