/* From winners to rules, and from rules to a file. */
#ifndef EM_TOOLS_TUNE_RULES_H
#define EM_TOOLS_TUNE_RULES_H

#include "tools/tune/winners.h"

/* Appends the rules for one layout, from the winners at `count` rising sizes. */
void em_tune_add_rules(em_table *table, em_table_key layout, const size_t *sizes,
                       const em_winners *winners, int count);

/* Each returns 0, or -1 with the cause. The first changes nothing. The second appends the built-in
 * rules, and replaces `path` only with a complete file. */
EM_MUST_CHECK int em_tune_check_output(const char *path, em_error *error);
EM_MUST_CHECK int em_tune_save(em_table *table, const char *comment, const char *path,
                               em_error *error);

#endif
