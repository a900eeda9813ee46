/* The frames between a rank and the aggregator, and their limits. Each is one record. No I/O
 * happens here. docs/aggregator.md has the full description.
 *
 *   welcome      | kind | version | has room |
 *   ping         | kind |
 *   offer, call  | kind | limb bytes | nodes: 2 | size: 4 | name: 16 |
 *   part         | the same                                          | tag: 16 | data |
 *   sum          | the same                                          | tag: 16 | data | carries |
 *
 * Numbers are little-endian. A rank sends each chunk as a part, and gets its sum. With a full
 * window it offers the chunk first, and the aggregator calls for it once all nodes have come to it.
 * The aggregator echoes a ping. */
#ifndef EM_PROTOCOL_AGGREGATION_H
#define EM_PROTOCOL_AGGREGATION_H

#include <stdbool.h>

#include "base/error.h"
#include "crypto/hear/tag_sum.h"

#define EM_AGGREGATION_VERSION 1
#define EM_WELCOME_BYTES 3
#define EM_CHUNK_HEADER_BYTES 24
#define EM_CHUNK_TAG_AT EM_CHUNK_HEADER_BYTES
#define EM_CHUNK_DATA_AT (EM_CHUNK_TAG_AT + EM_HEAR_TAG_BYTES)

/* A sum of bytes with 16 bits of carry. */
#define EM_AGGREGATION_FRAME_MAX (EM_CHUNK_DATA_AT + 3 * EM_HEAR_CHUNK_BYTES)

/* The sums that a link may be owed for parts that nobody called for, in bytes of their frames. */
#define EM_AGGREGATION_WINDOW_BYTES ((size_t)2 << 20)

/* The chunks that a link may have under way, as parts or as offers. */
#define EM_AGGREGATION_MOST_CHUNKS 16384

typedef enum { EM_WELCOME = 1, EM_PART, EM_OFFER, EM_CALL, EM_SUM, EM_PING } em_aggregation_kind;

static inline const uint8_t *em_ping_frame(size_t *size)
{
    static const uint8_t frame[] = {EM_PING};
    *size = sizeof frame;
    return frame;
}

static inline bool em_is_ping(const uint8_t *frame, size_t size)
{
    return size == 1 && frame[0] == EM_PING;
}

/* Parts with equal ids are added up. It has no padding. */
typedef struct {
    uint8_t name[EM_HEAR_NAME_BYTES];
    uint32_t size;       /* of the data: whole limbs, from one to EM_HEAR_CHUNK_BYTES */
    uint16_t nodes;      /* at least 2 */
    uint16_t limb_bytes; /* 1, 2, 4 or EM_HEAR_NO_LIMBS */
} em_chunk_id;

/* For tsearch, over structures that start with an id. */
int em_chunk_id_compare(const void *left, const void *right);

/* A sum's carries are planes, one for each bit, from the lowest. Bit j of a plane's byte i belongs
 * to limb j * plane bytes + i, which lets vectors work on them. XOR has none. */
size_t em_carry_planes(const em_chunk_id *id);
size_t em_carry_plane_bytes(const em_chunk_id *id);

/* For a part, an offer, a call or a sum. */
size_t em_chunk_frame_bytes(em_aggregation_kind kind, const em_chunk_id *id);
void em_chunk_header_write(uint8_t *frame, em_aggregation_kind kind, const em_chunk_id *id);

/* Returns false unless `size` bytes are such a frame, within the limits. */
EM_MUST_CHECK bool em_chunk_frame_parse(const uint8_t *frame, size_t size,
                                        em_aggregation_kind *kind, em_chunk_id *id);

#endif
