#include "protocol/chunk_sum.h"

#include "crypto/hear/lanes.h"

void em_chunk_sum_begin(const em_chunk_id *id, uint8_t *sum, const uint8_t *part)
{
    size_t size = em_chunk_frame_bytes(EM_PART, id);
    memcpy(sum, part, size);
    memset(sum + size, 0, em_chunk_frame_bytes(EM_SUM, id) - size);
    em_chunk_header_write(sum, EM_SUM, id);
}

/* Sets `bit` in each of `overflows` whose limb wraps. */
#define DEFINE_ADD(bits)                                                                           \
    EM_VECTORISED static void add_##bits(void *sum, const void *part, size_t count,                \
                                         uint8_t *overflows, uint8_t bit)                          \
    {                                                                                              \
        em_u##bits *out = sum;                                                                     \
        const em_u##bits *in = part;                                                               \
        EM_EACH (i, count) {                                                                       \
            em_u##bits addend = in[i], total = (em_u##bits)(out[i] + addend);                      \
            out[i] = total;                                                                        \
            overflows[i] |= total < addend ? bit : 0;                                              \
        }                                                                                          \
    }

DEFINE_ADD(8)
DEFINE_ADD(16)
DEFINE_ADD(32)

/* A half adder on every bit, which leaves in `overflows` what goes to the next plane. */
EM_VECTORISED static void add_to_plane(uint8_t *plane, uint8_t *overflows, size_t size)
{
    EM_EACH (i, size) {
        uint8_t before = plane[i];
        plane[i] = before ^ overflows[i];
        overflows[i] &= before;
    }
}

EM_VECTORISED static void exclusive_or(uint8_t *sum, const uint8_t *part, size_t size)
{
    EM_EACH (i, size)
        sum[i] ^= part[i];
}

static void add_limbs(const em_chunk_id *id, uint8_t *sum, const uint8_t *part)
{
    size_t limb = id->limb_bytes, plane_bytes = em_carry_plane_bytes(id), row = plane_bytes * limb;
    uint8_t overflows[EM_HEAR_CHUNK_BYTES / 8];
    memset(overflows, 0, plane_bytes);
    for (size_t at = 0, bit = 1; at < id->size; at += row, bit <<= 1)
        (limb == 1   ? add_8
         : limb == 2 ? add_16
                     : add_32)(sum + at, part + at, em_min_size(row, id->size - at) / limb,
                               overflows, (uint8_t)bit);
    for (size_t plane = 0; plane < em_carry_planes(id); plane++)
        add_to_plane(sum + id->size + plane * plane_bytes, overflows, plane_bytes);
}

void em_chunk_sum_add(const em_chunk_id *id, uint8_t *sum, const uint8_t *part)
{
    em_hear_add_tag(sum + EM_CHUNK_TAG_AT, part + EM_CHUNK_TAG_AT, id->limb_bytes);
    if (id->limb_bytes == EM_HEAR_NO_LIMBS)
        exclusive_or(sum + EM_CHUNK_DATA_AT, part + EM_CHUNK_DATA_AT, id->size);
    else
        add_limbs(id, sum + EM_CHUNK_DATA_AT, part + EM_CHUNK_DATA_AT);
}

EM_VECTORISED static void take_bits(uint16_t *carries, const uint8_t *plane, size_t size,
                                    uint16_t bit, uint16_t worth)
{
    EM_EACH (i, size)
        carries[i] |= (uint16_t)(plane[i] & bit) ? worth : 0;
}

EM_VECTORISED static uint16_t largest_of(const uint16_t *carries, size_t count)
{
    uint16_t largest = 0;
    EM_EACH (i, count)
        largest = carries[i] > largest ? carries[i] : largest;
    return largest;
}

bool em_chunk_sum_read_carries(const em_chunk_id *id, const uint8_t *sum, uint16_t *carries)
{
    if (id->limb_bytes == EM_HEAR_NO_LIMBS)
        return true;
    size_t limbs = id->size / id->limb_bytes, plane_bytes = em_carry_plane_bytes(id);
    const uint8_t *planes = sum + EM_CHUNK_DATA_AT + id->size;
    memset(carries, 0, 8 * plane_bytes * sizeof *carries);
    for (size_t row = 0; row < 8; row++) {
        for (size_t plane = 0; plane < em_carry_planes(id); plane++)
            take_bits(carries + row * plane_bytes, planes + plane * plane_bytes, plane_bytes,
                      (uint16_t)(1U << row), (uint16_t)(1U << plane));
    }
    return largest_of(carries, limbs) < id->nodes &&
           largest_of(carries + limbs, 8 * plane_bytes - limbs) == 0;
}
