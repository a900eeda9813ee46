#include "protocol/aggregation.h"

#include "protocol/record.h"

enum { LIMB_BYTES_AT = 1, NODES_AT = 2, SIZE_AT = 4, NAME_AT = 8 };

_Static_assert(EM_AGGREGATION_FRAME_MAX <= EM_RECORD_MAX_BODY, "a frame must fit in a record");
_Static_assert(sizeof(em_chunk_id) == EM_HEAR_NAME_BYTES + 8, "padding would be compared");

int em_chunk_id_compare(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(em_chunk_id));
}

size_t em_carry_planes(const em_chunk_id *id)
{
    return id->limb_bytes == EM_HEAR_NO_LIMBS ? 0 : 32 - (size_t)__builtin_clz(id->nodes - 1U);
}

size_t em_carry_plane_bytes(const em_chunk_id *id)
{
    return id->limb_bytes == EM_HEAR_NO_LIMBS ? 0 : (id->size / id->limb_bytes + 7) / 8;
}

size_t em_chunk_frame_bytes(em_aggregation_kind kind, const em_chunk_id *id)
{
    if (kind == EM_OFFER || kind == EM_CALL)
        return EM_CHUNK_HEADER_BYTES;
    size_t carry_bytes = kind == EM_SUM ? em_carry_planes(id) * em_carry_plane_bytes(id) : 0;
    return EM_CHUNK_DATA_AT + id->size + carry_bytes;
}

void em_chunk_header_write(uint8_t *frame, em_aggregation_kind kind, const em_chunk_id *id)
{
    frame[0] = (uint8_t)kind;
    frame[LIMB_BYTES_AT] = (uint8_t)id->limb_bytes;
    em_store_le(frame + NODES_AT, id->nodes, sizeof id->nodes);
    em_store_le(frame + SIZE_AT, id->size, sizeof id->size);
    memcpy(frame + NAME_AT, id->name, sizeof id->name);
}

static bool is_within_limits(const em_chunk_id *id)
{
    size_t limb = id->limb_bytes == EM_HEAR_NO_LIMBS ? 1 : id->limb_bytes;
    return (limb == 1 || limb == 2 || limb == 4) && id->nodes >= 2 && id->size > 0 &&
           id->size <= EM_HEAR_CHUNK_BYTES && id->size % limb == 0;
}

bool em_chunk_frame_parse(const uint8_t *frame, size_t size, em_aggregation_kind *kind,
                          em_chunk_id *id)
{
    if (size < EM_CHUNK_HEADER_BYTES || frame[0] < EM_PART || frame[0] > EM_SUM)
        return false;
    *kind = frame[0];
    id->limb_bytes = frame[LIMB_BYTES_AT];
    id->nodes = (uint16_t)em_load_le(frame + NODES_AT, sizeof id->nodes);
    id->size = (uint32_t)em_load_le(frame + SIZE_AT, sizeof id->size);
    memcpy(id->name, frame + NAME_AT, sizeof id->name);
    return is_within_limits(id) && size == em_chunk_frame_bytes(*kind, id);
}
