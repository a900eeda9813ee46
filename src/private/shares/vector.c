#include "private/shares/vector.h"

#include <stdlib.h>

#include "private/shares/store.h"

em_range em_lane_range(const em_trio *trio, size_t count, int lane)
{
    if (lane < 0)
        return (em_range){count, 0};
    size_t lanes = (size_t)trio->lanes;
    size_t each = (em_blocks_of(count) + lanes - 1) / lanes * EM_BLOCK_ELEMENTS;
    size_t first = em_min_size(count, each * (size_t)lane);
    return (em_range){first, em_min_size(each, count - first)};
}

/* Whole cache lines, so that both components are aligned. */
static size_t component_words(const em_share *vector)
{
    return (em_share_words(vector) + 7) / 8 * 8;
}

em_share *em_share_create(em_trio *trio, em_shape shape)
{
    em_share *vector = malloc(sizeof *vector);
    if (!vector)
        return NULL;
    *vector = (em_share){.trio = trio,
                         .shape = shape,
                         .number = trio->vectors_made++,
                         .held = em_lane_range(trio, shape.count, trio->lane)};
    if (trio->place != EM_OUTSIDE) {
        uint64_t *words = em_store_take(2 * component_words(vector));
        if (!words) {
            free(vector);
            return NULL;
        }
        vector->words = (em_pair){words, words + component_words(vector)};
    }
    em_trio_hold(trio);
    return vector;
}

void em_share_free(em_share *vector)
{
    if (!vector)
        return;
    em_store_give(vector->words.first, 2 * component_words(vector));
    em_trio_release(vector->trio);
    free(vector);
}
