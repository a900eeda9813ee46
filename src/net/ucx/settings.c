#ifdef HAVE_UCX
#include "net/ucx/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "net/ucx/header.h"

/* A message that UCX has to split costs the receiver a malloc and a copy. RDMA transports carry
 * 8,256 bytes whole, headers included. Only split messages are spread over several rails. */
#define RDMA_FRAGMENT_BYTES 8128
#define RAILS_BUFFER "16k"
#define TCP_BUFFER "140k"

/* UCX's own default. */
#define UD_TIMEOUT_MIN_SECONDS 300

/* These hold whatever the user has set. A name without a prefix reaches every component that has
 * such a setting. */
static const char *const required_settings[][2] = {
    /* UCX copies from the caller and registers only its own buffers... */
    {"ZCOPY_THRESH", "inf"},
    {"RNDV_THRESH", "inf"},
    /* ...which are fresh pages, where the heap could hold what the program has freed. */
    {"ALLOC_PRIO", "mmap"},
    {"ALLOC", "huge,mmap"},
    /* Implicit on-demand paging would register the whole address space, and the caches would hook
     * the program's mmap and malloc. */
    {"REG_METHODS", "direct"},
    {"RCACHE_ENABLE", "n"},
    {"RCACHE", "n"},
    /* Ranks on one host have MPICH's shared memory. */
    {"SHM_DEVICES", ""},
    {"ACC_DEVICES", ""},
    {"SELF_DEVICES", ""},
};

/* UCP shows a setting's value, from the environment or ucx.conf, only by printing them all. Returns
 * it in memory to free, or NULL. */
static char *read_setting(const ucp_config_t *config, const char *name)
{
    char *text = NULL, key[64];
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return NULL;
    em_ucp.ucp_config_print(config, stream, "", UCS_CONFIG_PRINT_CONFIG);
    int key_size = snprintf(key, sizeof key, "\nUCX_%s=", name);
    const char *found = fclose(stream) == 0 ? strstr(text, key) : NULL;
    char *value = found ? strndup(found + key_size, strcspn(found + key_size, "\n")) : NULL;
    free(text);
    return value;
}

EM_PRINTF(3) static bool set(ucp_config_t *config, const char *name, const char *format, ...)
{
    char *value;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&value, format, arguments);
    va_end(arguments);
    if (size < 0)
        return false;
    bool is_set = em_ucp.ucp_config_modify(config, name, value) == UCS_OK;
    free(value);
    return is_set;
}

/* Each transport keeps trying for longer than the timeout. RC tries 8 times, at intervals that the
 * hardware rounds to a power of two. */
static bool set_timeouts(ucp_config_t *config, int timeout)
{
    return set(config, "KEEPALIVE_INTERVAL", "%dms", timeout * 250) &&
           set(config, "RC_TIMEOUT", "%dms", timeout * 250 + 500) &&
           set(config, "RC_RETRY_COUNT", "7") &&
           set(config, "UD_TIMEOUT", "%ds", 2 * timeout + UD_TIMEOUT_MIN_SECONDS) &&
           set(config, "KEEPINTVL", "%ds", timeout / 8 + 1) && set(config, "KEEPCNT", "11");
}

/* Connecting blocks (UCX 1.13 can abort if told not to), so it gets only one retry. That version
 * also stores the count over TX_MAX_BUFS. */
static bool use_tcp(ucp_config_t *config, const em_wire_options *options, bool has_rails)
{
    return set(config, "SYN_CNT", "1") && set(config, "TX_MAX_BUFS", "-1") &&
           set(config, "PUT_ENABLE", "n") &&
           set(config, "TX_SEG_SIZE", has_rails ? RAILS_BUFFER : TCP_BUFFER) &&
           set(config, "RX_SEG_SIZE", TCP_BUFFER) &&
           (!options->port_low ||
            set(config, "PORT_RANGE", "%d-%d", options->port_low, options->port_high));
}

/* `transports` is UCX_TLS: "all", a list to use, or "^" and a list to leave out. A name may have a
 * prefix or a suffix, as in "\tcp" and "tcp:aux". */
static bool leave_out_tcp(ucp_config_t *config, char *transports)
{
    if (transports[0] == '^')
        return set(config, "TLS", "%s%stcp", transports, transports[1] ? "," : "");
    if (!transports[0] || strstr(transports, "all"))
        return set(config, "TLS", "^tcp");
    char others[strlen(transports) + 2], *end = others;
    for (const char *name; (name = strsep(&transports, ","));) {
        if (!strstr(name, "tcp"))
            end += sprintf(end, ",%s", name);
    }
    /* "self" has no devices, so it stands for an empty list. */
    return set(config, "TLS", "%s", end > others ? others + 1 : "self");
}

/* UCX's TCP transport writes to whatever address a packet names. So it needs our own setting,
 * beside a UCX_TLS that names it. */
static bool choose_transports(ucp_config_t *config, const em_wire_options *options,
                              size_t *fragment_bytes)
{
    char *transports = read_setting(config, "TLS"),
         *rails = read_setting(config, "MAX_EAGER_RAILS");
    bool is_set = transports && rails;
    if (is_set) {
        bool has_rails = strtol(rails, NULL, 10) > 1;
        bool has_tcp = options->allow_ucx_tcp && transports[0] != '^' && strstr(transports, "tcp");
        *fragment_bytes = has_tcp || has_rails ? EM_UCX_FRAGMENT_MAX_BYTES : RDMA_FRAGMENT_BYTES;
        is_set = has_tcp ? use_tcp(config, options, has_rails) : leave_out_tcp(config, transports);
    }
    free(transports);
    free(rails);
    return is_set;
}

bool em_ucx_configure(ucp_config_t *config, const em_wire_options *options, size_t *fragment_bytes)
{
    bool is_set = choose_transports(config, options, fragment_bytes) &&
                  set_timeouts(config, options->timeout_seconds) &&
                  (!options->interface[0] || set(config, "NET_DEVICES", "%s", options->interface));
    for (size_t i = 0; i < sizeof required_settings / sizeof *required_settings; i++)
        is_set = is_set && set(config, required_settings[i][0], "%s", required_settings[i][1]);
    return is_set;
}
#endif
