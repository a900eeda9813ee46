/* From the winners of races to a table's rules. */
#ifndef EM_TOOLS_TUNE_RULES_H
#define EM_TOOLS_TUNE_RULES_H

#include "mpi/coll/encrypted/tuning/table.h"

#define EM_KEEP_BUILT_IN EM_ALGORITHM_COUNT

/* What won at one size, which is counted as a table counts it. */
typedef struct {
    uint64_t bytes;
    em_algorithm_id any; /* or EM_KEEP_BUILT_IN */
    bool hear_for_integers, hear_for_floats;
} em_winners;

/* Appends a family's rules for one layout, from the winners at `count` rising sizes. `built_in` is
 * complete. */
void em_tune_add_rules(em_table *table, const em_table *built_in, em_family family,
                       em_table_key layout, const em_winners *winners, int count);

#endif
