/* How protocols reach the other parties, and a party's own ranks. Counts are of words. */
#ifndef EM_PRIVATE_SHARES_LINK_H
#define EM_PRIVATE_SHARES_LINK_H

#include "private/federation/call.h"
#include "private/shares/trio.h"

/* Once the federation's call has begun, and before anything is drawn. */
void em_trio_start_call(em_trio *trio);

static inline void em_trio_send(em_trio *trio, int party, const uint64_t *words, size_t count)
{
    em_call_send(trio->federation, party, words, count * sizeof *words);
}

static inline void em_trio_receive(em_trio *trio, int party, uint64_t *words, size_t count)
{
    em_call_receive(trio->federation, party, words, count * sizeof *words);
}

/* Fresh words that only this party and `party` know. */
void em_trio_draw_with(em_trio *trio, int party, uint64_t *words, size_t count);

/* The same with the other holder of a component. */
static inline void em_trio_draw(em_trio *trio, int component, uint64_t *words, size_t count)
{
    em_trio_draw_with(trio, component == EM_FIRST ? em_trio_previous(trio) : em_trio_next(trio),
                      words, count);
}

/* Fails the operation, and the federation if the other parties are waiting. */
void em_trio_lack_memory(em_trio *trio);

/* These two are collective over the party's ranks. The first adds up their words. */
void em_trio_pool(em_trio *trio, uint64_t *words, size_t count);

/* em_store_take, which fails the operation on all ranks or on none. */
uint64_t *em_trio_take_together(em_trio *trio, size_t count);

#endif
