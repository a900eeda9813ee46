#include "mpi/coll/encrypted/tuning/algorithm.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

const em_algorithm em_algorithms[EM_ALGORITHM_COUNT] = {
    [EM_RD] = {"rd", EM_ALL_RANKS, EM_SEALED_EACH_HOP, em_pattern_doubling},
    [EM_SL_RD] = {"sl-rd", EM_ONE_LEADER, EM_SEALED_EACH_HOP, em_pattern_doubling},
    [EM_SL_A] = {"sl-a", EM_ONE_LEADER, EM_SEALED_ONCE, em_pattern_gather},
    [EM_RS] = {"rs", EM_ALL_RANKS, EM_SEALED_EACH_HOP, em_pattern_halving},
    [EM_SL_RS] = {"sl-rs", EM_ONE_LEADER, EM_SEALED_EACH_HOP, em_pattern_halving},
    [EM_RING] = {"ring", EM_ALL_RANKS, EM_SEALED_EACH_HOP, em_pattern_ring},
    [EM_ML_RD] = {"ml-rd", EM_SLICE_LEADERS, EM_SEALED_EACH_HOP, em_pattern_doubling},
    [EM_ML_RS] = {"ml-rs", EM_SLICE_LEADERS, EM_SEALED_EACH_HOP, em_pattern_halving},
    [EM_ML_RING] = {"ml-ring", EM_SLICE_LEADERS, EM_SEALED_EACH_HOP, em_pattern_ring},
    [EM_HEAR] = {"hear", EM_SLICE_LEADERS, EM_MASKED, em_pattern_halving},
    [EM_SL_TREE] = {.name = "sl-tree", .grouping = EM_ONE_LEADER},
    [EM_ML_TREE] = {.name = "ml-tree", .grouping = EM_SLICE_LEADERS},
    [EM_CHAIN] = {.name = "chain"},
    [EM_BUNDLED] = {.name = "bundled"},
    [EM_PAIRWISE] = {.name = "pairwise"},
    [EM_DIRECT] = {.name = "direct"},
    [EM_SINGLE_COPY] = {.name = "single-copy"},
    [EM_MPICH] = {.name = "mpich"},
};

#define HAS(algorithm) (1U << EM_##algorithm)
#define DELIVERIES (HAS(BUNDLED) | HAS(DIRECT) | HAS(SINGLE_COPY))

static const struct {
    const char *name;
    unsigned algorithms;
    bool has_blocks;
} families[EM_FAMILY_COUNT] = {
    [EM_ALLREDUCE_FAMILY] = {"allreduce", 2 * HAS(HEAR) - 1, false},
    [EM_ALLGATHER_FAMILY] = {"allgather", DELIVERIES | HAS(PAIRWISE), true},
    [EM_ALLTOALL_FAMILY] = {"alltoall", DELIVERIES | HAS(MPICH), true},
    [EM_BARRIER_FAMILY] = {"barrier", HAS(SL_RD) | HAS(SL_A), false},
    [EM_BCAST_FAMILY] = {"bcast", HAS(SL_TREE) | HAS(ML_TREE) | HAS(SINGLE_COPY), false},
    [EM_GATHER_FAMILY] = {"gather", DELIVERIES | HAS(PAIRWISE) | HAS(MPICH), true},
    [EM_REDUCE_FAMILY] = {"reduce", HAS(SL_TREE) | HAS(ML_TREE), false},
    [EM_REDUCE_SCATTER_FAMILY] = {"reduce-scatter", HAS(SL_RD) | HAS(SL_A) | HAS(PAIRWISE), true},
    [EM_SCAN_FAMILY] = {"scan", HAS(SL_RD) | HAS(CHAIN), false},
    [EM_SCATTER_FAMILY] = {"scatter", DELIVERIES | HAS(PAIRWISE) | HAS(MPICH), true},
};

const char *em_family_name(em_family family)
{
    return families[family].name;
}

bool em_family_has(em_family family, em_algorithm_id algorithm)
{
    return families[family].algorithms >> algorithm & 1;
}

bool em_family_has_blocks(em_family family)
{
    return families[family].has_blocks;
}

static const char *skip_space(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* Not tolower, which follows the program's locale: in a Turkish one, RING is not ring. */
static int plain(char letter)
{
    if (letter >= 'A' && letter <= 'Z')
        return letter - 'A' + 'a';
    return letter == '_' ? '-' : letter;
}

bool em_name_matches(const char *text, const char *name)
{
    for (text = skip_space(text); *name; text++, name++) {
        if (plain(*text) != plain(*name))
            return false;
    }
    return *skip_space(text) == '\0';
}

em_family em_family_named(const char *text)
{
    em_family family = 0;
    while (family < EM_FAMILY_COUNT && !em_name_matches(text, families[family].name))
        family++;
    return family;
}

em_algorithm_id em_algorithm_named(em_family family, const char *text)
{
    em_algorithm_id id = 0;
    while (id < EM_ALGORITHM_COUNT &&
           !(em_family_has(family, id) && em_name_matches(text, em_algorithms[id].name)))
        id++;
    return id;
}

static void append(em_name_list *list, const char *name)
{
    size_t length = strlen(list->text);
    snprintf(list->text + length, sizeof list->text - length, "%s%s", length ? ", " : "", name);
}

em_name_list em_algorithm_names(em_family family)
{
    em_name_list list = {""};
    for (em_algorithm_id id = 0; id < EM_ALGORITHM_COUNT; id++) {
        if (em_family_has(family, id))
            append(&list, em_algorithms[id].name);
    }
    return list;
}

em_name_list em_family_names(void)
{
    em_name_list list = {""};
    for (em_family family = 0; family < EM_FAMILY_COUNT; family++)
        append(&list, families[family].name);
    return list;
}
