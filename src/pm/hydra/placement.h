/* Which hosts a spawned job's ranks go to. */
#ifndef EM_PM_HYDRA_PLACEMENT_H
#define EM_PM_HYDRA_PLACEMENT_H

#include "pm/input/hosts.h"

struct json_object;

/* It starts zeroed. */
typedef struct {
    em_hosts hosts; /* in the order of the ranks, each with as many slots as it gets ranks */
    int *taken;     /* of the slots of mpiexec's own hosts, by node */
} em_placement;

/* `programs` is that field of a request to spawn. One that names no hosts gets those of mpiexec
 * that have the most slots free. Call em_placement_release whatever the result. */
EM_MUST_CHECK int em_placement_make(em_placement *placement, struct json_object *programs,
                                    em_error *error);

/* Frees its slots for other jobs. */
void em_placement_release(em_placement *placement);

#endif
