#ifdef HAVE_UCX
#include "net/ucx/library.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "net/ucx/environment.h"

em_ucp_calls em_ucp;

static bool is_loaded;
static atomic_bool is_out_of_memory;

void em_ucx_exit_if_about_locking(const char *error_text)
{
    struct rlimit limit;
    if (!strstr(error_text, "ulimit -l") || getrlimit(RLIMIT_MEMLOCK, &limit) != 0)
        return;
    fprintf(stderr,
            "Encrypted MPICH: UCX cannot pin its buffers, because a rank may lock only %ju KiB of "
            "memory. It needs about 70 MiB for each RDMA device. Raise the limit on every host "
            "(ulimit -l unlimited), or set MPIR_CVAR_ENCRYPT_WIRE to tcp.\n",
            (uintmax_t)limit.rlim_cur / 1024);
    _exit(1);
}

/* UCX tells of some failures only in its log, which goes to the program's standard output. */
static ucs_log_func_rc_t watch_log(const char *file, unsigned line, const char *function,
                                   ucs_log_level_t level,
                                   const ucs_log_component_config_t *component, const char *format,
                                   va_list arguments)
{
    (void)file, (void)line, (void)function, (void)component;
    if (level != UCS_LOG_LEVEL_ERROR)
        return UCS_LOG_FUNC_RC_CONTINUE;
    char text[EM_UCX_LOG_LINE_BYTES];
    va_list copy;
    va_copy(copy, arguments);
    vsnprintf(text, sizeof text, format, copy);
    va_end(copy);
    em_ucx_exit_if_about_locking(text);
    if (strstr(format, "Failed to allocate memory pool"))
        is_out_of_memory = true;
    /* A failed connect is tried again, and reported if that does not help. */
    return is_out_of_memory || strstr(format, "connect(fd=") ? UCS_LOG_FUNC_RC_STOP
                                                             : UCS_LOG_FUNC_RC_CONTINUE;
}

bool em_ucx_is_out_of_memory(void)
{
    return is_out_of_memory;
}

char *em_ucx_list_settings(void)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;
    em_ucp.ucs_config_parser_print_all_opts(stream, "UCX_", UCS_CONFIG_PRINT_CONFIG,
                                            em_ucp.ucs_config_global_list, NULL);
    bool is_whole = !ferror(stream);
    if (fclose(stream) == 0 && is_whole)
        return text;
    free(text);
    return NULL;
}

/* UCX reads these variables as it loads. It is never unloaded, as it has threads and exit handlers
 * of its own. */
static void *open_library(void)
{
    em_ucx_changes *changes = NULL;
    bool is_set = em_ucx_change_variable(&changes, "UCX_MEM_EVENTS", "n") &&
                  em_ucx_change_variable(&changes, "UCX_ERROR_SIGNALS", "") &&
                  em_ucx_change_variable(&changes, "UCX_DEBUG_SIGNO", "0");
    void *library = is_set ? dlopen("libucp.so.0", RTLD_NOW) : NULL;
    em_ucx_undo_changes(&changes);
    return library;
}

int em_ucx_load(em_error *error)
{
    if (is_loaded)
        return 0;
    void *library = open_library();
#define FIND(name) &&(em_ucp.name = dlsym(library, #name))
    if ((is_loaded = library EM_UCP_CALLS(FIND) FIND(ucs_config_parser_print_all_opts)
             FIND(ucs_config_global_list))) {
        em_ucp.ucs_log_push_handler(watch_log);
        return 0;
    }
    const char *reason = dlerror();
    return em_fail(error,
                   "cannot load UCX: %s. Install UCX 1.13 or later on every host, or set "
                   "MPIR_CVAR_ENCRYPT_WIRE to tcp.",
                   reason ? reason : "out of memory");
}
#endif
