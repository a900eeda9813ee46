/* Which algorithms are worth timing on a layout. */
#ifndef EM_TOOLS_TUNE_FIELD_H
#define EM_TOOLS_TUNE_FIELD_H

#include "mpi/coll/encrypted/tuning/table.h"
#include "tools/tune/race.h"

/* The incumbent, and one of each set of the family's other algorithms that do the same on this
 * layout. hear is left out, since it changes results. */
em_field em_tune_field(em_family family, em_table_key layout, em_algorithm_id incumbent);

#endif
