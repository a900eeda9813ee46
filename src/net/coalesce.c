#include "net/coalesce.h"

#include "base/clock.h"

/* From one send to the next: a few times what each takes. */
#define CLOSE_SECONDS 40e-6

/* Each close send adds one to the score, and any other halves it. */
#define STARTING_SCORE 8
#define STOPPING_SCORE 2
#define HIGHEST_SCORE 32

static void stop(em_peer *peer)
{
    em_coalescing *state = &peer->coalescing;
    if (state->is_holding)
        peer->net->config.wire_type->coalesce(peer->link->stream, false);
    state->score = 0;
    state->is_holding = state->asks_for_acknowledgement = false;
}

void em_coalesce_note_sent(em_peer *peer, uint64_t size)
{
    em_coalescing *state = &peer->coalescing;
    if (!peer->net->config.wire_type->coalesce)
        return;
    if (size > EM_INLINE_MAX_BYTES || peer->out) {
        stop(peer);
        return;
    }
    double now = em_now();
    bool is_close = now - state->last_sent < CLOSE_SECONDS;
    state->last_sent = now;
    state->score = is_close ? state->score + (state->score < HIGHEST_SCORE) : state->score / 2;
    if (!state->asks_for_acknowledgement) {
        state->asks_for_acknowledgement = state->score >= STARTING_SCORE;
    } else if (state->score <= STOPPING_SCORE) {
        stop(peer);
    } else if (!state->is_holding) {
        /* Only now: nothing may wait behind a message that did not ask. */
        peer->net->config.wire_type->coalesce(peer->link->stream, true);
        state->is_holding = true;
    }
}

void em_coalesce_note_received(em_peer *peer)
{
    const em_wire_type *wire = peer->net->config.wire_type;
    stop(peer);
    if (peer->coalescing.must_acknowledge && wire->acknowledge)
        wire->acknowledge(peer->link->stream);
}
