#include "pm/system_pmix.h"

#include <dlfcn.h>
#include <stdlib.h>

static void *library;

int em_system_pmix_load(em_error *error)
{
    if (library || !getenv("PMIX_NAMESPACE") || getenv("PMI_FD") || getenv("PMI_PORT"))
        return 0;
    /* Global, because the library's own plug-ins look its symbols up there. */
    library = dlopen("libpmix.so.2", RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        return em_fail(error,
                       "the launcher speaks PMIx, but its library does not load (%s). Put "
                       "libpmix.so.2's folder in LD_LIBRARY_PATH, or use 'srun --mpi=pmi2'",
                       dlerror());
    return 0;
}

bool em_system_pmix_is_loaded(void)
{
    return library != NULL;
}

em_any_function em_system_pmix_function(const char *name, em_any_function built_in)
{
    void *found = library ? dlsym(library, name) : NULL;
    return found ? (em_any_function)found : built_in;
}
