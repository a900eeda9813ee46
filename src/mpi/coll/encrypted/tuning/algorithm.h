/* The algorithms, and the collectives that each can serve. docs/algorithms.md describes them. */
#ifndef EM_COLL_ALGORITHM_H
#define EM_COLL_ALGORITHM_H

#include "mpi/coll/encrypted/patterns/pattern.h"

/* A collective and its variants: gather stands for gatherv too, and scan for exscan. */
typedef enum {
    EM_ALLREDUCE_FAMILY,
    EM_ALLGATHER_FAMILY,
    EM_ALLTOALL_FAMILY,
    EM_BARRIER_FAMILY,
    EM_BCAST_FAMILY,
    EM_GATHER_FAMILY,
    EM_REDUCE_FAMILY,
    EM_REDUCE_SCATTER_FAMILY,
    EM_SCAN_FAMILY,
    EM_SCATTER_FAMILY,
    EM_FAMILY_COUNT
} em_family;

typedef enum {
    EM_RD,
    EM_SL_RD,
    EM_SL_A,
    EM_RS,
    EM_SL_RS,
    EM_RING,
    EM_ML_RD,
    EM_ML_RS,
    EM_ML_RING,
    EM_HEAR,
    EM_SL_TREE,
    EM_ML_TREE,
    EM_CHAIN,
    EM_BUNDLED,
    EM_PAIRWISE,
    EM_DIRECT,
    EM_SINGLE_COPY,
    EM_MPICH,
    EM_ALGORITHM_COUNT
} em_algorithm_id;

typedef enum { EM_SEALED_EACH_HOP, EM_SEALED_ONCE, EM_MASKED } em_protection_kind;

/* Those that reduce are a pattern, the group that runs it, and how its data is protected. */
typedef struct {
    const char *name;
    em_grouping grouping;
    em_protection_kind protection;
    em_pattern *pattern;
} em_algorithm;

extern const em_algorithm em_algorithms[EM_ALGORITHM_COUNT];

const char *em_family_name(em_family family);
bool em_family_has(em_family family, em_algorithm_id algorithm);

/* True if a table's sizes for it are those of one rank's block, and not of the whole buffer. */
bool em_family_has_blocks(em_family family);

/* True if `text` is `name` apart from letter case, `_` for `-`, and white space around it. */
bool em_name_matches(const char *text, const char *name);

/* These give the enum's COUNT if there is none of that name. */
em_family em_family_named(const char *text);
em_algorithm_id em_algorithm_named(em_family family, const char *text);

/* "rd, sl-rd, ...", for messages. */
typedef struct {
    char text[128];
} em_name_list;
em_name_list em_algorithm_names(em_family family);
em_name_list em_family_names(void);

#endif
