/* The tree along which a job starts and ends. Its edges are the only paths that every job uses. */
#ifndef EM_NET_TREE_SHAPE_H
#define EM_NET_TREE_SHAPE_H

#include <stdint.h>

#define EM_TREE_FANOUT 8

static inline int em_tree_parent(int rank)
{
    return (rank - 1) / EM_TREE_FANOUT;
}

static inline int em_tree_child(int rank, int index)
{
    return rank * EM_TREE_FANOUT + 1 + index;
}

static inline int em_tree_child_count(int rank, int size)
{
    int64_t beyond = size - ((int64_t)rank * EM_TREE_FANOUT + 1);
    if (beyond <= 0)
        return 0;
    return beyond < EM_TREE_FANOUT ? (int)beyond : EM_TREE_FANOUT;
}

#endif
