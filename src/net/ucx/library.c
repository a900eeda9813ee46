#ifdef HAVE_UCX
#include "net/ucx/library.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

/* UCX reads these as it loads, and only from the environment. */
static const char *const settings[][2] = {
    {"UCX_MEM_EVENTS", "n"}, {"UCX_ERROR_SIGNALS", ""}, {"UCX_DEBUG_SIGNO", "0"}};
#define SETTING_COUNT (sizeof settings / sizeof *settings)

em_ucp_calls em_ucp;

/* It is never unloaded: UCX has threads and exit handlers of its own. */
static void *open_library(void)
{
    char *saved[SETTING_COUNT];
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        const char *value = getenv(settings[i][0]);
        saved[i] = value ? strdup(value) : NULL;
        setenv(settings[i][0], settings[i][1], 1);
    }
    void *library = dlopen("libucp.so.0", RTLD_NOW);
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (saved[i])
            setenv(settings[i][0], saved[i], 1);
        else
            unsetenv(settings[i][0]);
        free(saved[i]);
    }
    return library;
}

int em_ucx_load(em_error *error)
{
    void *library = open_library();
#define FIND(name) &&(em_ucp.name = dlsym(library, #name))
    if (library EM_UCP_CALLS(FIND))
        return 0;
    return em_fail(error,
                   "cannot load UCX: %s. Install UCX 1.13 or later on every host, or set "
                   "MPIR_CVAR_ENCRYPT_WIRE to tcp.",
                   dlerror());
}
#endif
