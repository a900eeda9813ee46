/* The stream is a row of blocks. Block i is 4,096 bytes of BLAKE2Xb over i, keyed with the seed. */
#include "private/bfv/seal/seed.h"

#include <blake2.h>

#define BLOCK_BYTES 4096
#define BLOCK_WORDS (BLOCK_BYTES / sizeof(uint64_t))

/* BLAKE2X keeps its output's length in what BLAKE2b calls the node offset's high half. */
#define OUTPUT_LENGTH ((uint64_t)BLOCK_BYTES << 32)

typedef struct {
    const em_seal_seed *seed;
    uint64_t blocks_made, block[BLOCK_WORDS];
    size_t words_left;
} stream;

static void make_block(stream *from, uint64_t *block)
{
    _Alignas(64) blake2b_state state;
    uint8_t key[BLAKE2B_BLOCKBYTES] = {0}, root[BLAKE2B_OUTBYTES];
    *(em_seal_seed *)key = *from->seed;
    blake2b_init_param(&state, &(blake2b_param){.digest_length = sizeof root,
                                                .key_length = sizeof(em_seal_seed),
                                                .fanout = 1,
                                                .depth = 1,
                                                .node_offset = OUTPUT_LENGTH});
    blake2b_update(&state, key, sizeof key);
    blake2b_update(&state, (const uint8_t *)&from->blocks_made, sizeof from->blocks_made);
    blake2b_final(&state, root, sizeof root);
    from->blocks_made++;

    for (size_t leaf = 0; leaf < BLOCK_BYTES / sizeof root; leaf++) {
        blake2b_init_param(&state, &(blake2b_param){.digest_length = sizeof root,
                                                    .leaf_length = sizeof root,
                                                    .node_offset = OUTPUT_LENGTH | leaf,
                                                    .inner_length = sizeof root});
        blake2b_update(&state, root, sizeof root);
        blake2b_final(&state, (uint8_t *)block + leaf * sizeof root, sizeof root);
    }
}

static uint64_t next_word(stream *from)
{
    if (from->words_left == 0) {
        make_block(from, from->block);
        from->words_left = BLOCK_WORDS;
    }
    return from->block[BLOCK_WORDS - from->words_left--];
}

/* Every residue gets a word first. Words that would bias theirs are replaced from what follows. */
void em_seal_expand(const em_seal_seed *seed, const uint64_t *primes, size_t count, size_t degree,
                    uint64_t *polynomial)
{
    stream from = {.seed = seed};
    for (size_t i = 0; i < count * degree; i++)
        polynomial[i] = next_word(&from);
    for (size_t row = 0; row < count; row++) {
        uint64_t first_refused = UINT64_MAX / primes[row] * primes[row] - 1;
        for (uint64_t *word = polynomial + row * degree; word < polynomial + (row + 1) * degree;
             word++) {
            while (*word >= first_refused)
                *word = next_word(&from);
            *word %= primes[row];
        }
    }
}
