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

/* Each participant masks in two runs, cut at a place of its own, into an unaligned buffer. They are
 * combined in the order 0, stride, 2 * stride, ... modulo their number. */
static inline void hear_allreduce(const em_hear_scheme *scheme, const void *inputs, size_t count,
                                  size_t stride, void *result)
{
    static uint64_t calls;
    size_t size = scheme->type.size, masked_size = scheme->masked_size;
    uint8_t *scales = agree_on_scales(scheme, inputs, count);
    uint8_t *total = allocate(count * masked_size + 1), *own = allocate(count * masked_size + 1);
    em_hear_masks masks = {.group = group_key(), .call = calls++};
    for (size_t turn = 0; turn < scheme->participants; turn++) {
        masks.participant = (uint32_t)(turn * stride % scheme->participants);
        const uint8_t *values = (const uint8_t *)inputs + masks.participant * count * size;
        uint8_t *masked = (turn ? own : total) + 1;
        size_t cut = next_random() % (count + 1);
        em_hear_mask(&(em_hear_run){scheme, &masks, 0, cut, scales}, values, masked);
        em_hear_mask(&(em_hear_run){scheme, &masks, cut, count - cut,
                                    scales + cut * scheme->lanes * scheme->scale_size},
                     values + cut * size, masked + cut * masked_size);
        if (turn)
            em_hear_combiner(scheme->lane)(total + 1, masked, total + 1, count * scheme->lanes);
    }
    em_hear_unmask(&(em_hear_run){scheme, &masks, 0, count, scales}, total + 1, result);
    free(scales);
    free(total);
    free(own);
}

#endif
