/* Values become unsigned keys, of which the least wins. */
#include "private/shares/extremum.h"

#include <string.h>

#include "private/shares/encoding.h"
#include "private/shares/protocols/gates.h"
#include "private/shares/protocols/sharing.h"
#include "private/shares/store.h"

/* The parties' inputs are shared so many bits at a time, in all. */
#define STRETCH_BITS ((size_t)32 << 20)

typedef struct {
    const em_value_type *type;
    uint64_t sign, all, infinity;
    uint64_t reverse; /* `all` for a maximum, or else 0 */
} ordering;

static ordering ordering_of(const em_value_type *type, bool maximum)
{
    uint64_t all = UINT64_MAX >> (64 - 8 * type->size);
    return (ordering){.type = type,
                      .sign = all ^ all >> 1,
                      .all = all,
                      .infinity = type->size == 4 ? 0x7f800000 : 0x7ff0000000000000,
                      .reverse = maximum ? all : 0};
}

/* Every NaN has the key 0, which stands for a NaN whichever way the keys run. */
static uint64_t key_of(const ordering *order, uint64_t value)
{
    if (order->type->kind == EM_VALUE_UNSIGNED)
        return value ^ order->reverse;
    if (order->type->kind == EM_VALUE_SIGNED)
        return value ^ order->sign ^ order->reverse;
    if ((value & ~order->sign) > order->infinity)
        return 0;
    return value ^ (value & order->sign ? order->all : order->sign) ^ order->reverse;
}

static uint64_t value_of(const ordering *order, uint64_t key)
{
    if (order->type->kind != EM_VALUE_REAL)
        return key_of(order, key);
    key ^= order->reverse;
    return key ^ (key & order->sign ? order->sign : order->all);
}

static void translate(uint8_t *out, const uint8_t *in, size_t count, const ordering *order,
                      uint64_t (*translated)(const ordering *, uint64_t))
{
    size_t size = order->type->size;
    EM_FOR_EACH_VALUE(
        size, count,
        em_store_le(out + i * bytes, translated(order, em_load_le(in + i * bytes, bytes)), bytes))
}

/* vectors[parties] is for the winners. */
static void hold_tournament(em_trio *trio, em_share **vectors, uint8_t *keys)
{
    em_federation *federation = trio->federation;
    const em_shape *shape = &vectors[0]->shape;
    size_t words = em_share_words(vectors[0]);
    uint64_t *outside = trio->place == EM_OUTSIDE ? em_store_take(words) : NULL;
    uint64_t *own = trio->place == EM_OUTSIDE ? outside : vectors[federation->party]->words.first;
    if (!own) {
        em_trio_lack_memory(trio);
        return;
    }
    em_plain_encode(own, shape, keys, vectors[0]->held);
    for (int party = 0; party < federation->parties; party++)
        em_shares_input(vectors[party], party, own);
    em_store_give(outside, words);

    em_share **winners = &vectors[federation->parties];
    if (trio->place != EM_OUTSIDE)
        em_shares_evaluate(em_circuit_get(&trio->circuits, EM_CIRCUIT_LEAST, shape->width,
                                          (unsigned)federation->parties),
                           federation->parties, vectors, 1, winners);
    em_shares_reveal(*winners, EMPICH_ALL, keys);
}

static void find_least(em_trio *trio, uint8_t *keys, em_shape shape)
{
    em_share *vectors[EM_PARTIES_MAX + 1] = {0};
    int made = 0;
    while ((vectors[made] = em_share_create(trio, shape)) && ++made <= trio->federation->parties)
        continue;
    if (made > 0 && made > trio->federation->parties)
        hold_tournament(trio, vectors, keys);
    else
        em_trio_lack_memory(trio);
    while (made > 0)
        em_share_free(vectors[--made]);
}

int em_shares_extremum_prepare(em_federation *federation, em_terms *terms, em_error *error)
{
    int error_class = MPI_SUCCESS;
    const em_trio *trio = em_trio_of(federation, &error_class, error);
    if (!trio)
        return -1;
    memcpy(terms->digest, trio->for_extrema->history, sizeof terms->digest);
    return 0;
}

void em_shares_extremum(em_federation *federation, const void *own, void *result, size_t count,
                        const em_value_type *type, bool maximum)
{
    em_trio *trio = ((em_trio *)federation->shares)->for_extrema;
    const ordering order = ordering_of(type, maximum);
    em_shape shape = {.ring = EM_RING_BITS, .width = 8 * (unsigned)type->size};
    size_t each =
        em_blocks_of(STRETCH_BITS / shape.width / (size_t)federation->parties) * EM_BLOCK_ELEMENTS;
    em_trio_start_call(trio);
    for (size_t done = 0; done < count && !em_call_has_failed(federation); done += each) {
        uint8_t *keys = (uint8_t *)result + done * type->size;
        shape.count = em_min_size(each, count - done);
        translate(keys, (const uint8_t *)own + done * type->size, shape.count, &order, key_of);
        find_least(trio, keys, shape);
        translate(keys, keys, shape.count, &order, value_of);
    }
}
