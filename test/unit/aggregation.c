/* Ranks' outboxes against the aggregator's adder, with no sockets: any order of chunks ends, and
 * neither a slow nor a hostile member can make the adder take more than its stated memory. */
#include <malloc.h>

#include "../support/check.h"
#include "net/aggregation/adder.h"
#include "net/aggregation/outbox.h"

enum { NODES = 3, CHUNKS = 300, SIZE = EM_HEAR_CHUNK_BYTES };

typedef struct {
    em_member *member;
    em_outbox outbox;
    em_outgoing_chunk chunks[CHUNKS];
} node;

static em_adder adder;
static node nodes[NODES];
static int offers;

static em_chunk_id id_of(size_t number, uint32_t size, uint16_t node_count)
{
    em_chunk_id id = {.size = size, .nodes = node_count, .limb_bytes = 1};
    em_store_le(id.name, number, 8);
    return id;
}

static size_t allocated(void)
{
    struct mallinfo2 info = mallinfo2();
    return info.uordblks + info.hblkhd;
}

static void start(node *n, size_t number)
{
    em_error error;
    em_outgoing_chunk *chunk = &n->chunks[number];
    chunk->id = id_of(number, SIZE, NODES);
    memset(chunk->frame, (int)number, EM_CHUNK_DATA_AT + SIZE);
    CHECK(em_outbox_add(&n->outbox, chunk, &error) == 0);
}

static bool send_one(node *n)
{
    em_error error;
    size_t size;
    const uint8_t *frame = em_outbox_peek(&n->outbox, &size);
    if (!frame)
        return false;
    offers += frame[0] == EM_OFFER;
    CHECK(em_member_take(n->member, frame, size, &error) == 0);
    em_outbox_pop(&n->outbox);
    if (random() % 2)
        em_outbox_flushed(&n->outbox);
    return true;
}

static bool receive_one(node *n)
{
    size_t size;
    const uint8_t *frame = em_member_peek(n->member, &size);
    if (!frame)
        return false;
    CHECK(em_outbox_take(&n->outbox, frame, size));
    CHECK(!em_outbox_take(&n->outbox, frame, size));
    em_member_pop(n->member);
    return true;
}

/* Moves frames in a random order until none can move. `deaf` may be a node that does not read. */
static void settle(const node *deaf)
{
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (node *n = nodes; n < nodes + NODES; n++) {
            for (long left = 1 + random() % 20; left > 0 && send_one(n); left--)
                has_moved = true;
            for (long left = 1 + random() % 20; n != deaf && left > 0 && receive_one(n); left--)
                has_moved = true;
        }
    }
}

static bool is_summed(size_t number)
{
    for (node *n = nodes; n < nodes + NODES; n++) {
        const em_outgoing_chunk *chunk = &n->chunks[number];
        if (chunk->state != EM_CHUNK_ANSWERED)
            return false;
        CHECK(chunk->frame[EM_CHUNK_DATA_AT + SIZE - 1] == (uint8_t)(NODES * number));
    }
    return true;
}

static void join_all(void)
{
    for (node *n = nodes; n < nodes + NODES; n++) {
        n->member = em_adder_join(&adder, n);
        em_outbox_init(&n->outbox);
    }
}

static void finish_all(void)
{
    settle(NULL);
    for (size_t number = 0; number < CHUNKS; number++)
        CHECK(is_summed(number));
    for (node *n = nodes; n < nodes + NODES; n++) {
        CHECK(!em_member_has_chunks(n->member) && n->outbox.count == 0 && !n->outbox.window_bytes);
        em_member_leave(n->member);
    }
    CHECK(adder.members == 0 && !adder.sums && !em_adder_next_owed(&adder));
}

/* Each node fills its window with chunks that the others start only after chunk 0 is over. */
static void check_full_windows_stop_nothing(void)
{
    join_all();
    for (size_t number = 1; number < CHUNKS; number++)
        start(&nodes[number % NODES], number);
    settle(NULL);
    CHECK(offers > 0);
    for (node *n = nodes; n < nodes + NODES; n++)
        start(n, 0);
    settle(NULL);
    CHECK(is_summed(0));
    for (size_t number = 1; number < CHUNKS; number++) {
        start(&nodes[(number + 1) % NODES], number);
        start(&nodes[(CHUNKS - number + 2) % NODES], CHUNKS - number);
    }
    finish_all();
}

static void check_a_node_that_does_not_read(void)
{
    size_t before = allocated();
    join_all();
    for (size_t i = 0; i < (size_t)NODES * CHUNKS; i++)
        start(&nodes[i % NODES], i / NODES);
    settle(&nodes[1]);
    CHECK(allocated() - before < EM_ADDER_MEMBER_BYTES);
    finish_all();
}

static bool takes(em_member *member, em_aggregation_kind kind, em_chunk_id id)
{
    static uint8_t frame[EM_AGGREGATION_FRAME_MAX];
    em_error error;
    em_chunk_header_write(frame, kind, &id);
    return em_member_take(member, frame, em_chunk_frame_bytes(kind, &id), &error) == 0;
}

static size_t flood(em_aggregation_kind kind, uint32_t size)
{
    size_t before = allocated(), taken = 0;
    em_member *member = em_adder_join(&adder, NULL);
    while (takes(member, kind, id_of(taken, size, UINT16_MAX)))
        taken++;
    CHECK(allocated() - before < EM_ADDER_MEMBER_BYTES);
    em_member_leave(member);
    CHECK(adder.members == 0 && !adder.sums);
    return taken;
}

/* One that stays cannot pile up sums on the accounts of others that come and go. */
static void check_members_that_leave(void)
{
    size_t before = allocated(), size;
    em_member *stayer = em_adder_join(&adder, NULL);
    for (size_t number = 0; number < 1000; number++) {
        em_member *passer = em_adder_join(&adder, NULL);
        em_chunk_id id = id_of(number, SIZE, 3);
        CHECK(takes(passer, EM_PART, id) && takes(stayer, EM_OFFER, id));
        em_member_leave(passer);
    }
    CHECK(adder.members == 1 && allocated() - before < EM_ADDER_MEMBER_BYTES);

    em_member *payer = em_adder_join(&adder, NULL);
    em_chunk_id id = id_of(0, SIZE, 2);
    CHECK(takes(payer, EM_OFFER, id) && takes(stayer, EM_PART, id));
    CHECK(!takes(payer, EM_PART, id));
    CHECK(em_member_peek(payer, &size)[0] == EM_CALL);
    em_member_pop(payer);
    CHECK(takes(payer, EM_PART, id));
    em_member_leave(payer);
    CHECK(adder.members == 2 && em_member_peek(stayer, &size)[0] == EM_SUM);
    em_member_pop(stayer);
    CHECK(adder.members == 1);
    em_member_leave(stayer);
}

static void check_refusals(void)
{
    em_member *a = em_adder_join(&adder, NULL), *b = em_adder_join(&adder, NULL),
              *c = em_adder_join(&adder, NULL);
    em_chunk_id id = id_of(0, 4, 2);
    CHECK(!takes(a, EM_SUM, id) && !takes(a, EM_CALL, id) && !takes(a, EM_OFFER, id_of(0, 0, 2)));
    CHECK(!takes(a, EM_OFFER, id_of(0, SIZE + 1, 2)) && !takes(a, EM_OFFER, id_of(0, 4, 1)));
    CHECK(takes(a, EM_PART, id) && !takes(a, EM_PART, id) && !takes(a, EM_OFFER, id));
    CHECK(takes(b, EM_OFFER, id) && !takes(c, EM_PART, id));
    em_member_leave(a);
    em_member_leave(b);
    em_member_leave(c);
    CHECK(adder.members == 0 && !adder.sums);
}

/* An echo that nobody asked for would let the aggregator put off a sum for ever. */
static void check_ping(void)
{
    size_t size;
    node *n = nodes;
    n->member = em_adder_join(&adder, n);
    const uint8_t *ping = em_ping_frame(&size);
    CHECK(!em_outbox_take(&n->outbox, ping, size));
    n->outbox.ping = EM_PING_QUEUED;
    CHECK(send_one(n) && !send_one(n) && em_adder_next_owed(&adder) == n);
    CHECK(receive_one(n) && !receive_one(n) && n->outbox.ping == EM_NO_PING);
    em_member_leave(n->member);
}

int main(void)
{
    static uint8_t frames[NODES][CHUNKS][EM_CHUNK_DATA_AT + SIZE + SIZE / 4];
    for (size_t i = 0; i < (size_t)NODES * CHUNKS; i++)
        nodes[i % NODES].chunks[i / NODES].frame = frames[i % NODES][i / NODES];
    em_adder_init(&adder);
    check_full_windows_stop_nothing();
    check_a_node_that_does_not_read();
    CHECK(flood(EM_OFFER, SIZE) == EM_AGGREGATION_MOST_CHUNKS);
    CHECK(flood(EM_PART, 1) == EM_AGGREGATION_MOST_CHUNKS);
    CHECK(flood(EM_PART, 24) == EM_AGGREGATION_MOST_CHUNKS);
    CHECK(flood(EM_PART, SIZE) == EM_AGGREGATION_WINDOW_BYTES / EM_AGGREGATION_FRAME_MAX);
    check_members_that_leave();
    check_refusals();
    check_ping();
    return 0;
}
