#include "tools/tune/field.h"

/* Nobody has a neighbour to lead, or to copy from. */
static em_algorithm_id with_one_rank_on_a_host(em_family family, em_algorithm_id id)
{
    switch (id) {
    case EM_RD:
    case EM_ML_RD:
        return EM_SL_RD;
    case EM_RS:
    case EM_SL_RS:
        return EM_ML_RS;
    case EM_RING:
        return EM_ML_RING;
    case EM_ML_TREE:
        return EM_SL_TREE;
    case EM_SINGLE_COPY:
        return em_family_has(family, EM_DIRECT) ? EM_DIRECT : id;
    default:
        return id;
    }
}

/* Leaders have nobody to exchange with. */
static em_algorithm_id on_one_host(em_family family, em_algorithm_id id)
{
    switch (id) {
    case EM_SL_RS:
        return EM_SL_RD;
    case EM_ML_RD:
    case EM_ML_RING:
        return EM_ML_RS;
    case EM_ML_TREE:
        return family == EM_BCAST_FAMILY ? EM_SL_TREE : id;
    case EM_BUNDLED:
        return family == EM_ALLGATHER_FAMILY ? EM_PAIRWISE : id;
    default:
        return id;
    }
}

/* The same answer for all algorithms that do the same on the layout. */
static em_algorithm_id in_effect(em_family family, em_table_key layout, em_algorithm_id id)
{
    if (layout.ranks_per_node == 1)
        id = with_one_rank_on_a_host(family, id);
    if (layout.nodes == 1)
        id = on_one_host(family, id);
    /* Only allreduce seals once. */
    if (id == EM_SL_A && layout.nodes > 1 && family != EM_ALLREDUCE_FAMILY)
        return EM_SL_RD;
    /* A ring of two is halving. */
    if (id == EM_ML_RING && layout.nodes == 2)
        return EM_ML_RS;
    return id == EM_RING && layout.nodes * layout.ranks_per_node == 2 ? EM_RS : id;
}

em_field em_tune_field(em_family family, em_table_key layout, em_algorithm_id incumbent)
{
    em_field field = {{incumbent}, 1};
    for (em_algorithm_id id = 0; id < EM_ALGORITHM_COUNT; id++) {
        if (em_family_has(family, id) && id != EM_HEAR && id == in_effect(family, layout, id) &&
            id != in_effect(family, layout, incumbent))
            field.algorithms[field.count++] = id;
    }
    return field;
}
