/* Tags and sums with carries, as a chunk's frames take them through a party without keys. */
#include "crypto/hear/tags.h"

#include "../support/hear_group.h"
#include "crypto/keystream.h"
#include "protocol/chunk_sum.h"

typedef struct {
    em_hear_scheme scheme;
    em_hear_run run;
    em_chunk_id id;
    size_t part_bytes, sum_bytes;
    uint8_t *parts;
    uint8_t *total; /* of the masked data, as the nodes would combine it among themselves */
    uint8_t *sum;
} chunk;

static uint8_t *part_of(const chunk *c, size_t node)
{
    return c->parts + node * c->part_bytes;
}

static void add_up(chunk *c)
{
    em_chunk_sum_begin(&c->id, c->sum, c->parts);
    for (size_t node = 1; node < c->id.nodes; node++)
        em_chunk_sum_add(&c->id, c->sum, part_of(c, node));
}

/* The masked data is made up: random, or all ones, which gives the largest carries. */
static void make(chunk *c, em_hear_scheme scheme, size_t count, bool is_all_ones)
{
    static uint64_t calls;
    *c = (chunk){.scheme = scheme};
    c->run = (em_hear_run){&c->scheme, {.group = group_key(), .call = calls++}, count, NULL};
    c->id = (em_chunk_id){.size = (uint32_t)(count * scheme.masked_size),
                          .nodes = (uint16_t)scheme.participants,
                          .limb_bytes = (uint16_t)em_hear_limb_bytes(&scheme)};
    c->part_bytes = em_chunk_frame_bytes(EM_PART, &c->id);
    c->sum_bytes = em_chunk_frame_bytes(EM_SUM, &c->id);
    c->parts = allocate(c->id.nodes * c->part_bytes);
    c->total = allocate(c->id.size);
    c->sum = allocate(c->sum_bytes);
    for (uint32_t node = 0; node < c->id.nodes; node++) {
        uint8_t *part = part_of(c, node), *masked = part + EM_CHUNK_DATA_AT, name[16];
        for (size_t i = 0; i < c->id.size; i += 8)
            em_store_le(masked + i, is_all_ones ? UINT64_MAX : next_random(),
                        em_min_size(8, c->id.size - i));
        c->run.masks.participant = node;
        em_hear_tag(&c->run, masked, node ? name : c->id.name, part + EM_CHUNK_TAG_AT);
        CHECK(node == 0 || memcmp(name, c->id.name, sizeof name) == 0);
        em_hear_combiner(scheme.lane)(c->total, masked, c->total, count * scheme.lanes);
    }
    add_up(c);
}

static void release(chunk *c)
{
    free(c->parts);
    free(c->total);
    free(c->sum);
}

/* What is accepted must be the true total. */
static bool accepts(const chunk *c)
{
    static uint16_t carries[EM_HEAR_CHUNK_BYTES];
    static uint8_t total[EM_HEAR_CHUNK_BYTES];
    memcpy(total, c->sum + EM_CHUNK_DATA_AT, c->id.size);
    if (!em_chunk_sum_read_carries(&c->id, c->sum, carries) ||
        !em_hear_verify(&c->run, total, carries, c->sum + EM_CHUNK_TAG_AT))
        return false;
    CHECK(memcmp(total, c->total, c->id.size) == 0);
    return true;
}

static void flip_bits(chunk *c, size_t step)
{
    for (size_t bit = 8 * (size_t)EM_CHUNK_TAG_AT; bit < 8 * c->sum_bytes; bit += step) {
        c->sum[bit / 8] ^= (uint8_t)(1 << bit % 8);
        CHECK(!accepts(c));
        c->sum[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    CHECK(accepts(c));
}

static void check_scheme(em_hear_op op, em_hear_kind kind, size_t size, size_t nodes)
{
    em_hear_scheme scheme = scheme_for(op, kind, size, nodes);
    size_t most = EM_HEAR_CHUNK_BYTES / scheme.masked_size;
    const size_t counts[] = {1, 9, 513, most - 1, most};
    CHECK(em_hear_has_tags(&scheme));
    for (size_t i = 0; i < (nodes < 100 ? LENGTH(counts) : 2); i++) {
        chunk c;
        make(&c, scheme, counts[i], i % 2);
        flip_bits(&c, counts[i] < 10 ? 1 : c.sum_bytes / 2 | 1);
        release(&c);
    }
}

static void check_nodes_count_once(em_hear_op op, size_t nodes)
{
    chunk c;
    make(&c, scheme_for(op, EM_HEAR_INTEGER, 4, nodes), 100, false);
    uint8_t *kept = allocate(c.part_bytes);
    for (size_t node = 0; node < nodes; node++) {
        memcpy(kept, part_of(&c, node), c.part_bytes);
        memset(part_of(&c, node), 0, c.part_bytes);
        add_up(&c);
        CHECK(!accepts(&c));
        memcpy(part_of(&c, node), part_of(&c, (node + 1) % nodes), c.part_bytes);
        add_up(&c);
        CHECK(!accepts(&c));
        memcpy(part_of(&c, node), kept, c.part_bytes);
    }
    add_up(&c);
    CHECK(accepts(&c));
    memset(c.sum, 0, c.sum_bytes);
    CHECK(!accepts(&c));
    free(kept);
    release(&c);
}

/* A sum verifies in its own place only, and no two places have one name. */
static void check_places(em_hear_op op)
{
    chunk c;
    make(&c, scheme_for(op, EM_HEAR_INTEGER, 4, 4), 100, false);
    em_keystream other_group;
    em_keystream_init(&other_group, (const uint8_t[EM_KEY_BYTES]){43});
    em_hear_masks own = c.run.masks, others[] = {own, own, own, own, own, own};
    others[0].group = &other_group;
    others[1].call++;
    others[2].start++;
    others[3].piece++;
    others[4].slice++;
    others[5].offset += EM_HEAR_CHUNK_BYTES;
    for (size_t i = 0; i < LENGTH(others); i++) {
        uint8_t name[EM_HEAR_NAME_BYTES], tag[EM_HEAR_TAG_BYTES];
        c.run.masks = others[i];
        em_hear_tag(&c.run, c.total, name, tag);
        CHECK(!accepts(&c) && memcmp(name, c.id.name, sizeof name) != 0);
    }
    c.run.masks = own;
    CHECK(accepts(&c));
    release(&c);
}

/* Changes that a simpler tag would let through: with equal weights, with one weight for a 64-bit
 * word, or with one for a row or a column. */
static void check_changes_that_cancel(void)
{
    enum { COLUMNS = 256 }; /* of 64-bit words */
    const struct {
        size_t at[4];
        uint64_t added[4];
    } changes[] = {{{0, 1}, {1, -1ULL}},
                   {{0, COLUMNS}, {1, -1ULL}},
                   {{0, 1, COLUMNS, COLUMNS + 1}, {1, -1ULL, -1ULL, 1}},
                   {{0}, {EM_HEAR_PRIME}},
                   {{0, 1}, {1ULL << 63, 1ULL << 63}}};
    chunk c;
    make(&c, scheme_for(EM_HEAR_SUM, EM_HEAR_INTEGER, 8, 3), 2 * (size_t)COLUMNS, false);
    for (size_t i = 0; i < LENGTH(changes); i++) {
        for (size_t j = 0; j < LENGTH(changes->at); j++) {
            uint8_t *word = c.sum + EM_CHUNK_DATA_AT + 8 * changes[i].at[j];
            em_store_le(word, em_load_le(word, 8) + changes[i].added[j], 8);
        }
        CHECK(!accepts(&c));
        add_up(&c);
    }
    uint8_t *tag = c.sum + EM_CHUNK_TAG_AT;
    em_store_le(tag, em_load_le(tag, 8) + EM_HEAR_PRIME, 8);
    CHECK(!accepts(&c));
    release(&c);
}

/* Of three nodes no limb can carry three, although two planes can say so. */
static void check_range_of_carries(void)
{
    chunk c;
    uint16_t carries[8];
    make(&c, scheme_for(EM_HEAR_SUM, EM_HEAR_INTEGER, 4, 3), 1, true);
    CHECK(em_chunk_sum_read_carries(&c.id, c.sum, carries) && carries[0] == 2);
    c.sum[EM_CHUNK_DATA_AT + 4] |= 1;
    CHECK(!em_chunk_sum_read_carries(&c.id, c.sum, carries));
    release(&c);
}

int main(void)
{
    const size_t groups[] = {2, 3, 8, 9, 600};
    for (size_t i = 0; i < LENGTH(groups); i++) {
        for (size_t size = 1; size <= 8; size *= 2)
            check_scheme(EM_HEAR_SUM, EM_HEAR_INTEGER, size, groups[i]);
        check_scheme(EM_HEAR_BXOR, EM_HEAR_INTEGER, 1, groups[i]);
        check_scheme(EM_HEAR_PROD, EM_HEAR_REAL, 8, groups[i]);
    }
    for (size_t nodes = 2; nodes <= 5; nodes++) {
        check_nodes_count_once(EM_HEAR_SUM, nodes);
        check_nodes_count_once(EM_HEAR_BXOR, nodes);
    }
    check_places(EM_HEAR_SUM);
    check_places(EM_HEAR_BXOR);
    check_changes_that_cancel();
    check_range_of_carries();

    chunk widest;
    make(&widest, scheme_for(EM_HEAR_SUM, EM_HEAR_INTEGER, 1, EM_HEAR_MAX_PARTICIPANTS), 3, true);
    flip_bits(&widest, 1);
    release(&widest);
    em_hear_scheme product = scheme_for(EM_HEAR_PROD, EM_HEAR_INTEGER, 4, 2);
    CHECK(!em_hear_has_tags(&product));
    return 0;
}
