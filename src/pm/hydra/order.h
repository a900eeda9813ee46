/* An order takes the place of the command line of a spawned job's mpiexec. It is the rank's
 * request, with the hosts and the first mpiexec's own options added. */
#ifndef EM_PM_HYDRA_ORDER_H
#define EM_PM_HYDRA_ORDER_H

#include <stdbool.h>

#include "pm/input/hosts.h"

struct json_object;

typedef enum { EM_RUNS_FIRST_JOB, EM_RUNS_SPAWNED_JOB, EM_SERVES_A_RANK } em_role;

em_role em_order_role(void);

/* Comes before mpiexec reads `words`, its arguments, and may replace them. Returns true if it has
 * taken an order, and there is nothing to read. */
bool em_order_take(char ***words);

/* The environment that mpiexec was started with. */
char **em_order_environment(void);

/* Makes an order of `request`. `job` counts the family's spawned jobs. */
void em_order_complete(struct json_object *request, const em_hosts *hosts, int job);

#endif
