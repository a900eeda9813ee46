/* Lets one build run under Hydra, `srun --mpi=pmi2` and `srun --mpi=pmix` alike.
 *
 * MPICH's own PMIx client speaks only to Hydra, and linking the system's would tie every user to
 * it. Both follow the standard's ABI, so the system's is loaded when a PMIx server started the
 * rank. Include this after pmix.h, ahead of the code whose calls it redirects. */
#ifndef EM_PM_SYSTEM_PMIX_H
#define EM_PM_SYSTEM_PMIX_H

#include <stdbool.h>

#include "base/error.h"

/* Loads the library if the launcher offers PMIx and no PMI socket. */
EM_MUST_CHECK int em_system_pmix_load(em_error *error);
bool em_system_pmix_is_loaded(void);

typedef void (*em_any_function)(void);

/* The loaded library's function `name`, or else `built_in`. */
em_any_function em_system_pmix_function(const char *name, em_any_function built_in);

#define EM_PMIX(name) ((__typeof__(&(name)))em_system_pmix_function(#name, (em_any_function)(name)))
#define PMIx_Abort EM_PMIX(PMIx_Abort)
#define PMIx_Commit EM_PMIX(PMIx_Commit)
#define PMIx_Error_string EM_PMIX(PMIx_Error_string)
#define PMIx_Fence EM_PMIX(PMIx_Fence)
#define PMIx_Finalize EM_PMIX(PMIx_Finalize)
#define PMIx_Get EM_PMIX(PMIx_Get)
#define PMIx_Info_load EM_PMIX(PMIx_Info_load)
#define PMIx_Init EM_PMIX(PMIx_Init)
#define PMIx_Lookup EM_PMIX(PMIx_Lookup)
#define PMIx_Publish EM_PMIX(PMIx_Publish)
#define PMIx_Put EM_PMIX(PMIx_Put)
#define PMIx_Resolve_nodes EM_PMIX(PMIx_Resolve_nodes)
#define PMIx_Resolve_peers EM_PMIX(PMIx_Resolve_peers)
#define PMIx_Spawn EM_PMIX(PMIx_Spawn)
#define PMIx_Unpublish EM_PMIX(PMIx_Unpublish)

#endif
