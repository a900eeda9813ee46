/* With constant inputs, masked contributions and their differences look uniform under every
 * encoding. The control for each test is a mask used twice. */
#include <endian.h>
#include <math.h>

#include "../support/hear_group.h"

enum { COUNT = 4096, MAX_BYTES = COUNT * 16 };

/* Chi-squared on the bytes at one place in the lane, within eight standard deviations. */
static bool place_is_uniform(const uint8_t *bytes, size_t lanes, size_t lane_size, unsigned fixed)
{
    double seen[256] = {0}, bins = 256 >> fixed, expected = (double)lanes / bins, chi_squared = 0;
    for (size_t i = 0; i < lanes; i++)
        seen[bytes[i * lane_size] >> fixed]++;
    for (size_t bin = 0; bin < (size_t)bins; bin++)
        chi_squared += (seen[bin] - expected) * (seen[bin] - expected) / expected;
    return fabs(chi_squared - (bins - 1)) < 8 * sqrt(2 * (bins - 1));
}

static bool is_uniform(const em_hear_scheme *scheme, const uint8_t *masked)
{
    size_t size = em_hear_lane_size(scheme->lane);
    bool has_odd_factor = scheme->lane == EM_HEAR_PAIR_32 || scheme->lane == EM_HEAR_PAIR_64;
    size_t lowest = BYTE_ORDER == BIG_ENDIAN ? size / 2 - 1 : 0;
    for (size_t place = 0; place < size; place++)
        if (!place_is_uniform(masked + place, COUNT * scheme->lanes, size,
                              has_odd_factor && place == lowest))
            return false;
    return true;
}

static void contribute(const em_hear_scheme *scheme, const uint8_t *values, em_hear_masks masks,
                       uint8_t *masked)
{
    static uint16_t scales[2 * COUNT];
    if (scheme->scale_size)
        em_hear_measure(scheme, values, scales, COUNT);
    em_hear_mask(&(em_hear_run){scheme, masks, COUNT, scales}, values, masked);
}

/* Bytewise differences and XORs, and the combination in the scheme's own group, which is what shows
 * a mask that cancels too early. */
static bool are_independent(const em_hear_scheme *scheme, const uint8_t *values, em_hear_masks a,
                            em_hear_masks b)
{
    static uint8_t left[MAX_BYTES], right[MAX_BYTES], mixed[3][MAX_BYTES];
    contribute(scheme, values, a, left);
    contribute(scheme, values, b, right);
    CHECK(is_uniform(scheme, left) && is_uniform(scheme, right));
    for (size_t i = 0; i < COUNT * scheme->masked_size; i++) {
        mixed[0][i] = left[i] - right[i];
        mixed[1][i] = left[i] ^ right[i];
    }
    em_hear_combiner(scheme->lane)(left, right, mixed[2], COUNT * scheme->lanes);
    return is_uniform(scheme, mixed[0]) && is_uniform(scheme, mixed[1]) &&
           is_uniform(scheme, mixed[2]);
}

static void check_scheme(const em_hear_scheme *scheme, const uint8_t *values)
{
    em_keystream other_group;
    em_keystream_init(&other_group, (const uint8_t[EM_KEY_BYTES]){43});
    const em_keystream *group = group_key();
    uint32_t last = scheme->participants - 1;
    const em_hear_masks base = {.group = group};
    const em_hear_masks others[] = {
        {.group = group, .participant = 1},
        {.group = group, .participant = last},
        {.group = group, .call = 1},
        {.group = group, .call = (uint64_t)1 << 32},
        {.group = group, .start = 1},
        {.group = group, .start = (uint64_t)1 << 31},
        {.group = group, .piece = 1},
        {.group = group, .piece = 256},
        {.group = group, .piece = (uint64_t)1 << 39},
        {.group = group, .slice = 1},
        {.group = &other_group},
    };
    for (size_t i = 0; i < LENGTH(others); i++)
        CHECK(are_independent(scheme, values, base, others[i]));
    CHECK(are_independent(scheme, values, others[2], others[4]));
    CHECK(are_independent(scheme, values, others[0], others[9]));
    CHECK(!are_independent(scheme, values, base, base));
}

static void check_constants(em_hear_op op, em_hear_kind kind, size_t size, size_t n)
{
    /* Zeros, an even number that is a normal float, and all ones, which is a NaN. */
    static uint8_t values[MAX_BYTES];
    const uint8_t fills[] = {0, 0x40, 0xff};
    em_hear_scheme scheme = scheme_for(op, kind, size, n);
    for (size_t i = 0; i < LENGTH(fills); i++) {
        memset(values, fills[i], sizeof values);
        check_scheme(&scheme, values);
    }
}

int main(void)
{
    /* Two participants' combination is the total. A thousand need the wide lanes. */
    for (size_t n = 2; n <= 1000; n += 998) {
        for (em_hear_op op = EM_HEAR_SUM; op <= EM_HEAR_LXOR; op++)
            for (size_t size = 1; size <= 8; size *= 2)
                check_constants(op, EM_HEAR_INTEGER, size, n);
        for (size_t size = 4; size <= 8; size *= 2) {
            check_constants(EM_HEAR_SUM, EM_HEAR_REAL, size, n);
            check_constants(EM_HEAR_PROD, EM_HEAR_REAL, size, n);
        }
        check_constants(EM_HEAR_SUM, EM_HEAR_COMPLEX, 8, n);
    }
    return 0;
}
