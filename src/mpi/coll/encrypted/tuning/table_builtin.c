/* The built-in tuning table. Rules for up to 4 hosts of up to 4 ranks are measured. The rest come
 * from the costs in docs/algorithms.md, and test_tuning_table.py holds allreduce's to them. */
#include "mpi/coll/encrypted/tuning/table_builtin.h"

#define JSON(...) #__VA_ARGS__

/* clang-format off */
const char em_builtin_table[] = JSON({"version": 2, "rules": [
    {"max_nodes": 1, "max_ranks_per_node": 2, "algorithm": "sl-a"},
    {"max_nodes": 1, "max_ranks_per_node": 4, "max_bytes": 16384, "algorithm": "sl-a"},
    {"max_nodes": 1, "max_bytes": 1024, "algorithm": "sl-rd"},
    {"max_nodes": 1, "algorithm": "ml-rs"},

    {"max_nodes": 2, "max_ranks_per_node": 4, "max_bytes": 65536, "algorithm": "sl-rd"},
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

    {"collective": "allgather", "max_nodes": 1, "algorithm": "pairwise"},
    {"collective": "allgather", "max_nodes": 2, "max_bytes": 12288, "algorithm": "bundled"},
    {"collective": "allgather", "max_nodes": 2, "algorithm": "pairwise"},
    {"collective": "allgather", "max_ranks_per_node": 2, "max_bytes": 65536, "algorithm": "bundled"},
    {"collective": "allgather", "max_bytes": 16384, "algorithm": "bundled"},
    {"collective": "allgather", "algorithm": "pairwise"},

    {"collective": "alltoall", "max_nodes": 1, "max_bytes": 131072, "algorithm": "bundled"},
    {"collective": "alltoall", "max_nodes": 16, "max_ranks_per_node": 1, "algorithm": "direct"},
    {"collective": "alltoall", "max_ranks_per_node": 1, "max_bytes": 256, "algorithm": "mpich"},
    {"collective": "alltoall", "max_ranks_per_node": 1, "algorithm": "direct"},
    {"collective": "alltoall", "max_nodes": 64, "max_ranks_per_node": 4, "max_bytes": 32768, "algorithm": "bundled"},
    {"collective": "alltoall", "max_ranks_per_node": 4, "max_bytes": 256, "algorithm": "mpich"},
    {"collective": "alltoall", "max_ranks_per_node": 4, "max_bytes": 32768, "algorithm": "bundled"},
    {"collective": "alltoall", "max_nodes": 256, "max_bytes": 256, "algorithm": "bundled"},
    {"collective": "alltoall", "max_bytes": 256, "algorithm": "mpich"},
    {"collective": "alltoall", "max_ranks_per_node": 16, "max_bytes": 2048, "algorithm": "bundled"},
    {"collective": "alltoall", "max_bytes": 512, "algorithm": "bundled"},
    {"collective": "alltoall", "max_nodes": 1, "max_ranks_per_node": 2, "algorithm": "direct"},
    {"collective": "alltoall", "max_bytes": 131072, "algorithm": "direct"},
    {"collective": "alltoall", "algorithm": "single-copy"},

    {"collective": "barrier", "max_nodes": 1, "max_ranks_per_node": 4, "algorithm": "sl-a"},
    {"collective": "barrier", "algorithm": "sl-rd"},

    {"collective": "bcast", "max_ranks_per_node": 2, "algorithm": "sl-tree"},
    {"collective": "bcast", "max_bytes": 65536, "algorithm": "sl-tree"},
    {"collective": "bcast", "algorithm": "ml-tree"},

    {"collective": "gather", "max_nodes": 32, "max_ranks_per_node": 1, "algorithm": "direct"},
    {"collective": "gather", "max_nodes": 32, "max_bytes": 131072, "algorithm": "bundled"},
    {"collective": "gather", "max_bytes": 256, "algorithm": "mpich"},
    {"collective": "gather", "max_ranks_per_node": 1, "algorithm": "direct"},
    {"collective": "gather", "max_bytes": 131072, "algorithm": "bundled"},
    {"collective": "gather", "max_nodes": 1, "max_ranks_per_node": 2, "algorithm": "direct"},
    {"collective": "gather", "max_bytes": 524288, "algorithm": "pairwise"},
    {"collective": "gather", "max_ranks_per_node": 2, "algorithm": "direct"},
    {"collective": "gather", "algorithm": "single-copy"},

    {"collective": "reduce", "max_ranks_per_node": 2, "algorithm": "sl-tree"},
    {"collective": "reduce", "max_ranks_per_node": 4, "max_bytes": 524288, "algorithm": "sl-tree"},
    {"collective": "reduce", "max_bytes": 65536, "algorithm": "sl-tree"},
    {"collective": "reduce", "algorithm": "ml-tree"},

    {"collective": "reduce-scatter", "max_nodes": 1, "algorithm": "pairwise"},
    {"collective": "reduce-scatter", "max_nodes": 2, "max_ranks_per_node": 1, "algorithm": "pairwise"},
    {"collective": "reduce-scatter", "max_nodes": 2, "max_bytes": 512, "algorithm": "sl-rd"},
    {"collective": "reduce-scatter", "max_nodes": 2, "algorithm": "pairwise"},
    {"collective": "reduce-scatter", "max_ranks_per_node": 2, "max_bytes": 8192, "algorithm": "sl-rd"},
    {"collective": "reduce-scatter", "max_ranks_per_node": 16, "max_bytes": 512, "algorithm": "sl-rd"},
    {"collective": "reduce-scatter", "max_bytes": 128, "algorithm": "sl-rd"},
    {"collective": "reduce-scatter", "algorithm": "pairwise"},

    {"collective": "scan", "max_nodes": 4, "max_ranks_per_node": 8, "algorithm": "chain"},
    {"collective": "scan", "max_nodes": 4, "max_bytes": 4096, "algorithm": "sl-rd"},
    {"collective": "scan", "max_nodes": 4, "algorithm": "chain"},
    {"collective": "scan", "max_nodes": 16, "max_bytes": 524288, "algorithm": "sl-rd"},
    {"collective": "scan", "max_nodes": 16, "algorithm": "chain"},
    {"collective": "scan", "max_bytes": 4194304, "algorithm": "sl-rd"},
    {"collective": "scan", "algorithm": "chain"},

    {"collective": "scatter", "max_nodes": 32, "max_ranks_per_node": 1, "algorithm": "direct"},
    {"collective": "scatter", "max_nodes": 32, "max_ranks_per_node": 2, "max_bytes": 131072, "algorithm": "bundled"},
    {"collective": "scatter", "max_nodes": 32, "max_bytes": 16384, "algorithm": "bundled"},
    {"collective": "scatter", "max_bytes": 256, "algorithm": "mpich"},
    {"collective": "scatter", "max_ranks_per_node": 1, "algorithm": "direct"},
    {"collective": "scatter", "max_bytes": 16384, "algorithm": "bundled"},
    {"collective": "scatter", "max_ranks_per_node": 2, "algorithm": "direct"},
    {"collective": "scatter", "max_bytes": 524288, "algorithm": "pairwise"},
    {"collective": "scatter", "algorithm": "single-copy"}
]});
/* clang-format on */
