/* `empich tune`: times the allreduce algorithms and writes a tuning table. */
#ifndef EM_TOOLS_TUNE_H
#define EM_TOOLS_TUNE_H

#include "mpi/coll/encrypted/table.h"
#include "tools/bench/point.h"

/* argv[0] is the subcommand's name. Returns the exit status. */
int em_tune_main(int argc, char **argv);

/* The fastest algorithm at one size, for each kind of operation that can have its own. */
typedef struct {
    const em_algorithm *any, *integer_sum, *float_sum;
} em_winners;

/* Races the algorithms on `comm`, for about `seconds` each. Collective. `previous`, the winner at
 * the next smaller size or NULL, keeps its place in a near tie. A wrong result ends the job. */
em_winners em_tune_race(MPI_Comm comm, size_t bytes, double seconds, const em_algorithm *previous);

/* Appends the rules for one layout, from the winners at `count` rising sizes. */
void em_tune_add_rules(em_table *table, em_table_key layout, const size_t *sizes,
                       const em_winners *winners, int count);

/* Each returns 0, or -1 with the cause. The first changes nothing. The second appends the built-in
 * rules, and replaces `path` only with a complete file. */
EM_MUST_CHECK int em_tune_check_output(const char *path, em_error *error);
EM_MUST_CHECK int em_tune_save(em_table *table, const char *comment, const char *path,
                               em_error *error);

#endif
