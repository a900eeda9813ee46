/* A pattern says who sends what to whom within a group, step by step. It is a pure function, and
 * knows nothing of MPI, buffers or encryption: engine/exchange.c carries its steps out. */
#ifndef EM_COLL_PATTERN_H
#define EM_COLL_PATTERN_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t first, count;
} em_range;

/* Who runs a pattern. */
typedef enum {
    EM_ALL_RANKS,
    EM_ONE_LEADER,   /* per node */
    EM_SLICE_LEADERS /* on each node, every rank leads a slice of the data */
} em_grouping;

/* Member `me` of a group of `size`, which works on `count` elements. Only trees have a root. */
typedef struct {
    int size, me, root;
    size_t count;
} em_place;

typedef enum {
    EM_STORE,          /* what arrives is final */
    EM_THEIRS_ON_LEFT, /* it is combined with what this member has so far, in this order */
    EM_THEIRS_ON_RIGHT,
    EM_WITH_INPUT, /* it is combined, on the left, with this member's original input */
} em_arrival_use;

/* An empty range is no message. */
typedef struct {
    int send_to, receive_from;
    em_range send, receive;
    em_arrival_use use;
} em_step;

/* Fills in step `index`, which arrives zeroed, or returns false if there are no more. */
typedef bool em_pattern(em_place place, int index, em_step *step);

/* These leave the total with every member. All but the ring combine in the members' order. */
em_pattern em_pattern_doubling, em_pattern_halving, em_pattern_ring;

/* Takes one element per member, with this member's own first. Afterwards element i is that of
 * member (me + i) % size. */
em_pattern em_pattern_gather;

/* Leaves each member but the first with the total of those before it, combined in their order. */
em_pattern em_pattern_prefix;

/* Combines towards the root in no set order; and spreads the root's elements. */
em_pattern em_pattern_tree_up, em_pattern_tree_down;

/* True for the patterns that cut the elements into a part for each member. */
static inline bool em_pattern_cuts(em_pattern *pattern)
{
    return pattern == em_pattern_halving || pattern == em_pattern_ring;
}

/* Part `index` of `count` elements cut into `parts` that differ by one element at most. */
static inline em_range em_range_part(size_t count, int parts, int index)
{
    size_t first = count * (size_t)index / (size_t)parts;
    return (em_range){first, count * (size_t)(index + 1) / (size_t)parts - first};
}

/* Runs `core`, a pattern for a power of two of members, on a group of any size. */
bool em_pattern_folded(em_pattern *core, int steps_per_doubling, em_place place, int index,
                       em_step *step);

#endif
