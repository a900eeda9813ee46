/* The built-in tuning table. docs/algorithms.md says where its rules come from. */
#include "mpi/coll/encrypted/table.h"

#define JSON(...) #__VA_ARGS__

/* clang-format off */
const char em_builtin_table[] = JSON({"version": 1, "rules": [
    {"max_nodes": 1, "max_ranks_per_node": 2, "algorithm": "sl-a"},
    {"max_bytes": 16384, "algorithm": "sl-rd"},
    {"max_nodes": 2, "algorithm": "ml-rd"},
    {"algorithm": "ml-rs"}
]});
/* clang-format on */
