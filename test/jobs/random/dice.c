#include "dice.h"

#include <stdlib.h>

#include "step.h"

struct dice dice_for(struct dice parent, long label)
{
    struct dice child;
    parent.state[0] ^= label;
    parent.state[1] ^= label >> 16;
    nrand48(parent.state);
    for (int i = 0; i < COUNT(child.state); i++)
        child.state[i] = roll(&parent, 1 << 16);
    return child;
}

long roll(struct dice *dice, long sides)
{
    return nrand48(dice->state) * sides >> 31;
}

bool one_in(struct dice *dice, long sides)
{
    return roll(dice, sides) == 0;
}

long roll_divisor(struct dice *dice, long number)
{
    long divisor = one_in(dice, 3) ? 1 : 1 + roll(dice, 12);
    while (number % divisor)
        divisor--;
    return one_in(dice, 2) ? divisor : number / divisor;
}

int *shuffled(struct dice *dice, int count)
{
    int *order = NEW(int, count);
    for (int i = 0; i < count; i++) {
        long other = roll(dice, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    return order;
}

long roll_bytes(struct dice *dice, int blocks)
{
    /* From MPICH's selection of algorithms, its shared memory, and our own protocols. */
    static const long thresholds[] = {256,   1024,  2048,  4096,   8192,   12288,
                                      16384, 32768, 81920, 131072, 524288, 2097152};
    const long most_in_all = 5 << 19;
    if (one_in(dice, 12))
        return 0;
    if (!one_in(dice, 3))
        return 1 + roll(dice, 8L << roll(dice, 11));
    long bytes = PICK(dice, thresholds);
    if (one_in(dice, 2) || bytes * blocks > most_in_all)
        bytes /= blocks;
    return one_in(dice, 2) ? bytes - 8 + roll(dice, 17) : bytes + roll(dice, bytes / 4 + 1);
}
