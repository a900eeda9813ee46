/* A proxy's watch over its ranks. It reports what they do, and mpiexec decides what follows.
 * pm/hydra/control.h has the messages. A function that returns true has dealt with the event, and
 * Hydra is to do no more. */
#ifndef EM_PM_HYDRA_RANKS_H
#define EM_PM_HYDRA_RANKS_H

#include <stdbool.h>

struct HYD_pmcd_hdr;
struct pmip_downstream;

/* Call it once Hydra has set its own signal handlers. */
void em_ranks_catch_signals(void);

/* The proxy's main loop. */
_Noreturn void em_ranks_watch(void);

/* `header` is NULL if mpiexec's stream has ended. */
bool em_ranks_take_message(const struct HYD_pmcd_hdr *header);

/* `command` is PMI's number for `line`. */
bool em_ranks_take_pmi_line(struct pmip_downstream *process, const char *line, int command);
bool em_ranks_take_pmi_end(struct pmip_downstream *process);

#endif
