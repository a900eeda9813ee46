/* The settings of cvars.c, and the tuning table that one of them names. */
#ifndef EM_COLL_SETTINGS_H
#define EM_COLL_SETTINGS_H

#include "mpi/coll/encrypted/engine/process.h"

/* Ends the job if a setting or the table is bad, and has all ranks check that theirs agree. */
void em_coll_settings_load(em_process *process);
void em_coll_settings_free(void);

/* The name of the allreduce algorithm that is forced, or "auto". */
const char *em_coll_forced_name(void);

#endif
