/* Seeded choices. Ranks that derive their dice alike choose alike, without communicating. */
#ifndef EM_RANDOM_DICE_H
#define EM_RANDOM_DICE_H

#include <stdbool.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define PICK(dice, array) (array)[roll(dice, COUNT(array))]

struct dice {
    unsigned short state[3];
};

/* Dice for one purpose, which `label` names. The parent is not advanced. */
struct dice dice_for(struct dice parent, long label);

/* From 0 to sides - 1. */
long roll(struct dice *dice, long sides);
bool one_in(struct dice *dice, long sides);

/* A divisor of `number`, often 1 or the number itself. */
long roll_divisor(struct dice *dice, long number);

/* The numbers from 0 to count - 1 in random order. */
int *shuffled(struct dice *dice, int count);

/* The size in bytes of each of `blocks` blocks: often 0, or near a size where MPI changes method.
 */
long roll_bytes(struct dice *dice, int blocks);

#endif
