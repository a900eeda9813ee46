/* Both ends of the aggregator's link. The input is steps: an action with a member's number, a
 * length, and that many bytes. The adder must send only well-formed frames and end empty, and a
 * rank's outbox must write nothing beyond a chunk's room. */
#include "../support/check.h"
#include "net/aggregation/adder.h"
#include "net/aggregation/outbox.h"
#include "protocol/chunk_sum.h"

enum { MEMBERS = 4 };
enum { RAW_FRAME, PART, OFFER, DELIVER, LEAVE, TO_RANK, ACTIONS };

static void read_carries(const em_chunk_id *id, const uint8_t *sum)
{
    uint16_t *carries = malloc(8 * em_carry_plane_bytes(id) * sizeof *carries + 1);
    if (em_chunk_sum_read_carries(id, sum, carries) && id->limb_bytes != EM_HEAR_NO_LIMBS)
        CHECK(carries[0] < id->nodes);
    free(carries);
}

/* Few enough differ that parts often meet. */
static em_chunk_id id_from(uint8_t choice, size_t size)
{
    static const uint16_t limbs[] = {EM_HEAR_NO_LIMBS, 1, 2, 4};
    return (em_chunk_id){{choice >> 4}, (uint32_t)size, 2 + (choice >> 2 & 3), limbs[choice & 3]};
}

static bool takes(em_member *member, int action, const uint8_t *bytes, size_t size)
{
    em_error error;
    if (action == RAW_FRAME || size == 0)
        return em_member_take(member, bytes, size, &error) == 0;
    em_aggregation_kind kind = action == PART ? EM_PART : EM_OFFER;
    em_chunk_id id = id_from(bytes[0], size);
    size_t frame_size = em_chunk_frame_bytes(kind, &id);
    uint8_t *frame = calloc(1, frame_size);
    em_chunk_header_write(frame, kind, &id);
    if (kind == EM_PART)
        memcpy(frame + EM_CHUNK_DATA_AT, bytes, size);
    bool is_taken = em_member_take(member, frame, frame_size, &error) == 0;
    free(frame);
    return is_taken;
}

static void deliver(em_member *member)
{
    size_t size;
    const uint8_t *frame = em_member_peek(member, &size);
    if (!frame)
        return;
    em_aggregation_kind kind = EM_PING;
    em_chunk_id id;
    CHECK(em_is_ping(frame, size) ||
          (em_chunk_frame_parse(frame, size, &kind, &id) && (kind == EM_CALL || kind == EM_SUM)));
    if (kind == EM_SUM)
        read_carries(&id, frame);
    em_member_pop(member);
}

/* The rank has sent one chunk, and gets these bytes, and then the honest answer. */
static void give_to_rank(const uint8_t *bytes, size_t size)
{
    em_outbox outbox;
    em_error error;
    em_outgoing_chunk chunk = {.id = {.size = 12, .nodes = 3, .limb_bytes = 4}};
    size_t part_size, sum_size = em_chunk_frame_bytes(EM_SUM, &chunk.id);
    uint8_t *honest = calloc(1, sum_size);
    chunk.frame = calloc(1, sum_size);
    em_outbox_init(&outbox);
    CHECK(em_outbox_add(&outbox, &chunk, &error) == 0 && em_outbox_peek(&outbox, &part_size));
    em_outbox_pop(&outbox);
    em_chunk_header_write(honest, EM_SUM, &chunk.id);
    bool is_taken = em_outbox_take(&outbox, bytes, size);
    CHECK(is_taken == (size == sum_size && memcmp(bytes, honest, EM_CHUNK_HEADER_BYTES) == 0));
    CHECK(em_outbox_take(&outbox, honest, sum_size) == !is_taken && outbox.count == 0);
    read_carries(&chunk.id, chunk.frame);
    free(chunk.frame);
    free(honest);
}

static void take_step(em_adder *adder, em_member **member, int action, const uint8_t *bytes,
                      size_t size)
{
    if (!*member)
        *member = em_adder_join(adder, member);
    if (action == TO_RANK) {
        give_to_rank(bytes, size);
    } else if (action == DELIVER) {
        em_member **owed = em_adder_next_owed(adder);
        deliver(owed ? *owed : *member);
    } else if (action == LEAVE || !takes(*member, action, bytes, size)) {
        em_member_leave(*member);
        *member = NULL;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    em_adder adder;
    em_member *members[MEMBERS] = {0};
    em_adder_init(&adder);
    for (size_t at = 0; at + 2 <= size && data[at + 1] <= size - at - 2; at += 2 + data[at + 1]) {
        /* A copy of its own, so that reading past it is noticed. */
        uint8_t *bytes = memcpy(malloc(data[at + 1]), data + at + 2, data[at + 1]);
        take_step(&adder, &members[data[at] % MEMBERS], data[at] / MEMBERS % ACTIONS, bytes,
                  data[at + 1]);
        free(bytes);
    }
    for (int i = 0; i < MEMBERS; i++) {
        if (members[i])
            em_member_leave(members[i]);
    }
    CHECK(adder.members == 0 && !adder.sums && !em_adder_next_owed(&adder));
    return 0;
}
