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

static void count_if_remote(const em_exchange *exchange, int rank, em_counter counter, size_t size)
{
    const em_comm *comm = exchange->channel->comm;
    if (comm->node_of[rank] != comm->node)
        em_count(comm->process, counter, size);
}

static void post_receive(em_exchange *exchange)
{
    const em_round *round = &exchange->round;
    const em_step *step = &exchange->step;
    size_t size = step->receive.count * round->unit;
    char *target = (char *)round->output + step->receive.first * round->unit;
    if (step->use != EM_STORE)
        target = exchange->scratch = em_scratch_take(size);
    int rank = rank_of(exchange, step->receive_from);
    exchange->received = em_runtime_receive(exchange->channel, rank, target, size);
    if (!round->concealed)
        count_if_remote(exchange, rank, EM_BYTES_OPENED, size);
}

static void post_send(em_exchange *exchange)
{
    const em_round *round = &exchange->round;
    const em_step *step = &exchange->step;
    size_t offset = step->send.first * round->unit, size = step->send.count * round->unit;
    int rank = rank_of(exchange, step->send_to);
    if (round->concealed)
        exchange->sent = em_runtime_send_concealed(
            exchange->channel, rank, em_concealed_part(round->concealed, offset), size);
    else
        exchange->sent = em_runtime_send(exchange->channel, rank, exchange->held + offset, size);
    count_if_remote(exchange, rank, round->concealed ? EM_BYTES_FORWARDED : EM_BYTES_SEALED, size);
}

static void begin_step(em_exchange *exchange)
{
    em_step *step = &exchange->step;
    *step = (em_step){0};
    if (!exchange->round.pattern(exchange->place, exchange->index++, step)) {
        exchange->index = -1;
        return;
    }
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
        size_t offset = step->receive.first * round->unit;
        const char *mine = (step->use == EM_WITH_INPUT ? round->input : exchange->held);
        const char *theirs = exchange->scratch;
        bool mine_is_left = step->use == EM_THEIRS_ON_RIGHT;
        em_combine(round->element, mine_is_left ? mine + offset : theirs,
                   mine_is_left ? theirs : mine + offset, (char *)round->output + offset,
                   step->receive.count * round->unit);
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
    exchange->place = (em_place){group->size, group->me, group->root, round->size / round->unit};
    exchange->index = 0;
    exchange->sent.request = exchange->received.request = NULL;
    begin_step(exchange);
}

bool em_exchange_advance(em_exchange *exchange, bool *moved)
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
        *moved = true;
    }
    return true;
}
