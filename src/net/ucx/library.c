#ifdef HAVE_UCX
#include "net/ucx/library.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* UCX reads these as it loads, and only from the environment. */
static const char *const settings[][2] = {
    {"UCX_MEM_EVENTS", "n"}, {"UCX_ERROR_SIGNALS", ""}, {"UCX_DEBUG_SIGNO", "0"}};
#define SETTING_COUNT (sizeof settings / sizeof *settings)

em_ucp_calls em_ucp;

static bool is_loaded;
static atomic_bool is_out_of_memory;

/* UCX tells of some failures only in its log, which goes to the program's standard output. */
static ucs_log_func_rc_t watch_log(const char *file, unsigned line, const char *function,
                                   ucs_log_level_t level,
                                   const ucs_log_component_config_t *component, const char *format,
                                   va_list arguments)
{
    (void)file, (void)line, (void)function, (void)component, (void)arguments;
    if (level != UCS_LOG_LEVEL_ERROR)
        return UCS_LOG_FUNC_RC_CONTINUE;
    if (strstr(format, "Failed to allocate memory pool"))
        is_out_of_memory = true;
    /* A failed connect is tried again, and reported if that does not help. */
    return strstr(format, "connect(fd=") ? UCS_LOG_FUNC_RC_STOP : UCS_LOG_FUNC_RC_CONTINUE;
}

bool em_ucx_is_out_of_memory(void)
{
    return is_out_of_memory;
}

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
    if (is_loaded)
        return 0;
    void *library = open_library();
#define FIND(name) &&(em_ucp.name = dlsym(library, #name))
    if ((is_loaded = library EM_UCP_CALLS(FIND))) {
        em_ucp.ucs_log_push_handler(watch_log);
        return 0;
    }
    return em_fail(error,
                   "cannot load UCX: %s. Install UCX 1.13 or later on every host, or set "
                   "MPIR_CVAR_ENCRYPT_WIRE to tcp.",
                   dlerror());
}
#endif
