/* A whole HEAR allreduce in one process, for the tests of src/crypto/hear. */
#ifndef EM_TEST_HEAR_GROUP_H
#define EM_TEST_HEAR_GROUP_H

#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "crypto/hear/masks.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* Repeatable test data. */
static inline uint64_t next_random(void)
{
    static unsigned short state[3] = {1, 2, 3};
    uint64_t high = (uint32_t)jrand48(state);
    return high << 32 | (uint32_t)jrand48(state);
}

static inline uint8_t *allocate(size_t size)
{
    uint8_t *memory = calloc(1, size ? size : 1);
    CHECK(memory);
    return memory;
}

static inline const em_keystream *group_key(void)
{
    static em_keystream key;
    static bool ready;
    if (!ready)
        em_keystream_init(&key, (const uint8_t[EM_KEY_BYTES]){42});
    ready = true;
    return &key;
}

static inline em_hear_scheme scheme_for(em_hear_op op, em_hear_kind kind, size_t size, size_t n)
{
    em_hear_scheme scheme;
    CHECK(em_hear_scheme_init(&scheme, op, &(em_hear_type){kind, size, 0, 1}, n));
    return scheme;
}

/* `inputs` holds each participant's `count` elements in turn. The caller frees the result. */
static inline uint8_t *agree_on_scales(const em_hear_scheme *scheme, const uint8_t *inputs,
                                       size_t count)
{
    size_t size = scheme->scale_size, lanes = size ? count * scheme->lanes : 0;
    uint8_t *largest = allocate(lanes * size), *own = allocate(lanes * size);
    for (size_t who = 0; lanes && who < scheme->participants; who++) {
        em_hear_measure(scheme, inputs + who * count * scheme->type.size, own, count);
        for (size_t i = 0; i < lanes; i++)
            if (size == 1 ? own[i] > largest[i] : ((uint16_t *)own)[i] > ((uint16_t *)largest)[i])
                memcpy(largest + i * size, own + i * size, size);
    }
    free(own);
    return largest;
}

/* Participants mask into unaligned buffers, which are combined in the order 0, stride, 2 * stride,
 * ... modulo their number. */
static inline void hear_allreduce(const em_hear_scheme *scheme, const void *inputs, size_t count,
                                  size_t stride, void *result)
{
    static uint64_t calls;
    uint8_t *scales = agree_on_scales(scheme, inputs, count);
    size_t size = count * scheme->type.size, masked_size = count * scheme->masked_size;
    uint8_t *total = allocate(masked_size + 1), *own = allocate(masked_size + 1);
    em_hear_run run = {scheme, {.group = group_key(), .call = calls++}, count, scales};
    for (size_t turn = 0; turn < scheme->participants; turn++) {
        run.masks.participant = (uint32_t)(turn * stride % scheme->participants);
        uint8_t *masked = (turn ? own : total) + 1;
        em_hear_mask(&run, (const uint8_t *)inputs + run.masks.participant * size, masked);
        if (turn)
            em_hear_combiner(scheme->lane)(total + 1, masked, total + 1, count * scheme->lanes);
    }
    em_hear_unmask(&run, total + 1, result);
    free(scales);
    free(total);
    free(own);
}

#endif
