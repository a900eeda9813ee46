#include "crypto/hear/tags.h"

#include "crypto/aead.h"
#include "crypto/hear/lanes.h"
#include "crypto/hear/streams.h"
#include "crypto/residue.h"

/* A chunk's limbs stand in rows. Each weight is the product of one for the column and one for the
 * row, so the weights take a fifth as much keystream as the data, and not twice as much. */
enum { COLUMNS = 512, MOST_ROWS = EM_HEAR_CHUNK_BYTES / COLUMNS };

/* A column's weight is cut in three, so that a row's products add up within 64 bits. */
enum { DIGITS = 3, DIGIT_BITS = 21, TOP_DIGIT_BITS = 61 - 2 * DIGIT_BITS };

typedef struct {
    size_t limbs, columns, rows;
    /* Each digit of all columns in turn, and then two words for each row. */
    uint32_t words[DIGITS * COLUMNS + 2 * MOST_ROWS];
} weights;

_Static_assert(sizeof(weights) <= EM_HEAR_CHUNK_BYTES, "two chunks would share weights");

bool em_hear_has_tags(const em_hear_scheme *scheme)
{
    return scheme->lane != EM_HEAR_PAIR_32 && scheme->lane != EM_HEAR_PAIR_64;
}

/* No limb is wider: with its carry it must stay below the prime, or a multiple of that could be
 * added unseen. */
size_t em_hear_limb_bytes(const em_hear_scheme *scheme)
{
    return scheme->lane == EM_HEAR_XOR_8 ? EM_HEAR_NO_LIMBS
                                         : em_min_size(em_hear_lane_size(scheme->lane), 4);
}

static size_t masked_bytes(const em_hear_run *chunk)
{
    return chunk->count * chunk->scheme->masked_size;
}

/* Without a branch or a division, whose time would depend on secrets. */
static uint64_t reduce(em_u128 x)
{
    x = (x & EM_HEAR_PRIME) + (x >> 61);
    uint64_t folded = (uint64_t)(x & EM_HEAR_PRIME) + (uint64_t)(x >> 61);
    return (folded + ((folded + 1) >> 61)) & EM_HEAR_PRIME;
}

static size_t weight_bytes(const weights *w)
{
    return (DIGITS * w->columns + 2 * w->rows) * sizeof *w->words;
}

EM_VECTORISED static void keep_low_bits(uint32_t *words, size_t count, unsigned bits)
{
    EM_EACH (i, count)
        words[i] &= (UINT32_C(1) << bits) - 1;
}

static void draw_weights(weights *w, const em_keystream *streams, const em_hear_run *chunk)
{
    w->limbs = masked_bytes(chunk) / em_hear_limb_bytes(chunk->scheme);
    w->columns = em_min_size(w->limbs, COLUMNS);
    w->rows = (w->limbs + COLUMNS - 1) / COLUMNS;
    em_hear_read_stream(streams, &chunk->masks, EM_HEAR_WEIGHTS, 0, weight_bytes(w), w->words);
    keep_low_bits(w->words, 2 * w->columns, DIGIT_BITS);
    keep_low_bits(w->words + 2 * w->columns, w->columns, TOP_DIGIT_BITS);
}

static uint64_t weigh_row(const weights *w, size_t row, const uint64_t sums[DIGITS])
{
    uint64_t weight = em_load_le((const uint8_t *)&w->words[DIGITS * w->columns + 2 * row], 8);
    uint64_t sum =
        reduce(sums[0] + ((em_u128)sums[1] << DIGIT_BITS) + ((em_u128)sums[2] << 2 * DIGIT_BITS));
    return reduce((em_u128)sum * (weight & EM_HEAR_PRIME));
}

#define DEFINE_HASH(bits)                                                                          \
    EM_VECTORISED static uint64_t hash_##bits(const weights *w, const void *limbs)                 \
    {                                                                                              \
        const uint32_t *low = w->words, *middle = low + w->columns, *high = middle + w->columns;   \
        em_u128 hash = 0;                                                                          \
        for (size_t row = 0; row < w->rows; row++) {                                               \
            const em_u##bits *in = (const em_u##bits *)limbs + row * COLUMNS;                      \
            uint64_t a = 0, b = 0, c = 0;                                                          \
            EM_EACH (i, em_min_size(w->limbs - row * COLUMNS, COLUMNS)) {                          \
                uint32_t limb = in[i];                                                             \
                a += (uint64_t)limb * low[i];                                                      \
                b += (uint64_t)limb * middle[i];                                                   \
                c += (uint64_t)limb * high[i];                                                     \
            }                                                                                      \
            hash += weigh_row(w, row, (uint64_t[DIGITS]){a, b, c});                                \
        }                                                                                          \
        return reduce(hash);                                                                       \
    }

DEFINE_HASH(8)
DEFINE_HASH(16)
DEFINE_HASH(32)

/* `carries` may be NULL. */
static em_u128 hash_sum(const em_keystream *streams, const em_hear_run *chunk, const void *limbs,
                        const uint16_t *carries)
{
    size_t limb_bytes = em_hear_limb_bytes(chunk->scheme);
    weights w;
    draw_weights(&w, streams, chunk);
    em_u128 hash = (limb_bytes == 1 ? hash_8 : limb_bytes == 2 ? hash_16 : hash_32)(&w, limbs);
    if (carries)
        hash += (em_u128)hash_16(&w, carries) << 8 * limb_bytes;
    em_wipe(w.words, weight_bytes(&w));
    return hash;
}

/* GMAC under one nonce is GHASH plus a constant of the key and the size, which cancels between an
 * even number of tags. The nonce may repeat because no result is ever shown without a fresh pad. */
static em_u128 hash_xor(const em_keystream *streams, const em_hear_run *chunk, const void *bytes,
                        bool cancels_constant)
{
    static uint8_t zeros[EM_HEAR_CHUNK_BYTES]; /* not const, which would put them in the file */
    uint8_t key[EM_KEY_BYTES];
    em_aead aead;
    em_aead_init(&aead,
                 em_hear_read_stream(streams, &chunk->masks, EM_HEAR_WEIGHTS, 0, sizeof key, key));
    em_u128 hashes[2] = {0, 0};
    for (int i = 0; i <= cancels_constant; i++)
        em_aead_seal(&aead, em_nonce_from_counter(0), i ? zeros : bytes, masked_bytes(chunk), key,
                     0, key, (uint8_t *)&hashes[i]);
    em_u128 hash = hashes[0] ^ hashes[1];
    em_wipe(hashes, sizeof hashes);
    em_wipe(&aead, sizeof aead);
    em_wipe(key, sizeof key);
    return hash;
}

static em_u128 pad_of(const em_keystream *streams, const em_hear_run *chunk, uint32_t participant)
{
    em_u128 pad = 0;
    if (participant < chunk->scheme->participants)
        em_hear_read_stream(streams, &chunk->masks, EM_HEAR_PADS + participant, 0, sizeof pad,
                            &pad);
    return pad;
}

/* The tag of what participants `first` to `end` - 1 have together. */
static em_u128 tag_of(const em_keystream *streams, const em_hear_run *chunk, uint32_t first,
                      uint32_t end, const void *data, const uint16_t *carries)
{
    em_u128 added = pad_of(streams, chunk, first), taken = pad_of(streams, chunk, end);
    if (em_hear_limb_bytes(chunk->scheme) == EM_HEAR_NO_LIMBS)
        return hash_xor(streams, chunk, data, (end - first) % 2 == 0) ^ added ^ taken;
    return reduce(hash_sum(streams, chunk, data, carries) + reduce(added) +
                  (EM_HEAR_PRIME - reduce(taken)));
}

void em_hear_tag(const em_hear_run *chunk, const void *masked, uint8_t name[EM_HEAR_NAME_BYTES],
                 uint8_t tag[EM_HEAR_TAG_BYTES])
{
    em_keystream streams;
    em_hear_derive_streams(&streams, &chunk->masks);
    em_hear_read_stream(&streams, &chunk->masks, EM_HEAR_NAMES, 0, EM_HEAR_NAME_BYTES, name);
    uint32_t own = chunk->masks.participant;
    *(em_u128 *)tag = tag_of(&streams, chunk, own, own + 1, masked, NULL);
    em_wipe(&streams, sizeof streams);
    em_wipe_after_cipher();
}

/* Within a wide lane, each limb's carry belongs to the limb above. */
EM_VECTORISED static void join_limbs(em_hear_lane lane, void *total, const uint16_t *carries,
                                     size_t lanes)
{
    if (lane == EM_HEAR_ADD_64) {
        em_u64 *words = total;
        EM_EACH (i, lanes)
            words[i] += (uint64_t)carries[2 * i] << 32;
    } else if (lane == EM_HEAR_ADD_128) {
        em_u128 *words = total;
        EM_EACH (i, lanes)
            words[i] += (em_u128)carries[4 * i] << 32 | (em_u128)carries[4 * i + 1] << 64 |
                        (em_u128)carries[4 * i + 2] << 96;
    }
}

bool em_hear_verify(const em_hear_run *chunk, void *total, const uint16_t *carries,
                    const uint8_t tag[EM_HEAR_TAG_BYTES])
{
    const em_hear_scheme *scheme = chunk->scheme;
    em_keystream streams;
    em_hear_derive_streams(&streams, &chunk->masks);
    em_u128 expected = tag_of(&streams, chunk, 0, scheme->participants, total, carries);
    bool is_authentic = em_secret_equal(&expected, tag, EM_HEAR_TAG_BYTES);
    em_wipe(&expected, sizeof expected);
    em_wipe(&streams, sizeof streams);
    em_wipe_after_cipher();
    if (is_authentic)
        join_limbs(scheme->lane, total, carries, chunk->count * scheme->lanes);
    return is_authentic;
}
