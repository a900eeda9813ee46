/* The built-in tuning table. Rules for up to 4 ranks per host are measured. The rest come from the
 * cost model in docs/algorithms.md, and test_tuning_table.py holds them to it. */
#include "mpi/coll/encrypted/tuning/table.h"

#define JSON(...) #__VA_ARGS__

/* clang-format off */
const char em_builtin_table[] = JSON({"version": 2, "rules": [
    {"max_nodes": 1, "max_ranks_per_node": 2, "algorithm": "sl-a"},
    {"max_nodes": 1, "max_ranks_per_node": 4, "max_bytes": 16384, "algorithm": "sl-a"},
    {"max_nodes": 1, "max_bytes": 1024, "algorithm": "sl-rd"},
    {"max_nodes": 1, "algorithm": "ml-rs"},

    {"max_nodes": 2, "max_ranks_per_node": 4, "max_bytes": 16384, "algorithm": "sl-rd"},
    {"max_nodes": 2, "max_ranks_per_node": 4, "algorithm": "ml-rd"},
    {"max_nodes": 3, "max_ranks_per_node": 4, "max_bytes": 65536, "algorithm": "sl-rd"},
    {"max_nodes": 3, "max_ranks_per_node": 4, "max_bytes": 524288, "algorithm": "ml-rd"},
    {"max_nodes": 3, "max_ranks_per_node": 4, "algorithm": "ml-ring"},
    {"max_ranks_per_node": 1, "max_bytes": 32768, "algorithm": "sl-rd"},
    {"max_ranks_per_node": 1, "algorithm": "ml-rs"},
    {"max_ranks_per_node": 4, "max_bytes": 65536, "algorithm": "sl-rd"},
    {"max_ranks_per_node": 4, "max_bytes": 200000, "algorithm": "ml-rd"},
    {"max_ranks_per_node": 4, "algorithm": "ml-rs"},

    {"max_nodes": 2, "max_bytes": 2048, "algorithm": "sl-rd"},
    {"max_ranks_per_node": 16, "max_bytes": 512, "algorithm": "sl-rd"},
    {"max_ranks_per_node": 16, "max_bytes": 49152, "algorithm": "ml-rd"},
    {"max_bytes": 1024, "algorithm": "sl-rd"},
    {"max_ranks_per_node": 32, "max_bytes": 49152, "algorithm": "ml-rd"},
    {"max_nodes": 16, "max_bytes": 3072, "algorithm": "sl-rd"},
    {"max_nodes": 4, "max_bytes": 4096, "algorithm": "sl-rd"},
    {"max_nodes": 2, "max_bytes": 8192, "algorithm": "sl-rd"},
    {"max_nodes": 2, "algorithm": "ml-rd"},
    {"max_ranks_per_node": 16, "algorithm": "ml-rs"},
    {"max_bytes": 98304, "algorithm": "ml-rd"},
    {"max_ranks_per_node": 32, "algorithm": "ml-rs"},
    {"max_bytes": 196608, "algorithm": "ml-rd"},
    {"algorithm": "ml-rs"},

    {"collective": "allgather", "max_bytes": 16384, "algorithm": "bundled"},
    {"collective": "allgather", "algorithm": "pairwise"},

    {"collective": "alltoall", "max_bytes": 16384, "algorithm": "bundled"},
    {"collective": "alltoall", "algorithm": "direct"},

    {"collective": "barrier", "max_nodes": 1, "max_ranks_per_node": 4, "algorithm": "sl-a"},
    {"collective": "barrier", "algorithm": "sl-rd"},

    {"collective": "bcast", "algorithm": "sl-tree"},

    {"collective": "gather", "max_bytes": 16384, "algorithm": "bundled"},
    {"collective": "gather", "algorithm": "direct"},

    {"collective": "reduce", "max_ranks_per_node": 2, "algorithm": "sl-tree"},
    {"collective": "reduce", "max_bytes": 65536, "algorithm": "sl-tree"},
    {"collective": "reduce", "algorithm": "ml-tree"},

    {"collective": "reduce-scatter", "max_nodes": 1, "algorithm": "pairwise"},
    {"collective": "reduce-scatter", "max_bytes": 2048, "algorithm": "sl-rd"},
    {"collective": "reduce-scatter", "algorithm": "pairwise"},

    {"collective": "scan", "algorithm": "chain"},

    {"collective": "scatter", "max_bytes": 16384, "algorithm": "bundled"},
    {"collective": "scatter", "algorithm": "direct"}
]});
/* clang-format on */
