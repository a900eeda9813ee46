#ifdef HAVE_UCX
#include "net/ucx/worker.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VALUE_BYTES 256

/* A message that UCX has to split costs the receiver a malloc and a copy. RDMA transports carry
 * 8,256 bytes whole, headers included. Only split messages are spread over several rails. */
#define RDMA_PIECE_BYTES 8128
#define RAILS_SEGMENT "16k"
#define TCP_SEGMENT "140k"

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

em_ucx_state em_ucx;

static ucp_context_h context;
static char complaints[2 * VALUE_BYTES];

static void append(char *list, size_t capacity, const char *separator, const char *item)
{
    size_t used = strlen(list);
    snprintf(list + used, capacity - used, "%s%s", used ? separator : "", item);
}

/* UCX would print these on the program's standard output. */
static ucs_log_func_rc_t keep_complaint(const char *file, unsigned line, const char *function,
                                        ucs_log_level_t level,
                                        const ucs_log_component_config_t *component,
                                        const char *format, va_list arguments)
{
    (void)file, (void)line, (void)function, (void)component;
    if (level != UCS_LOG_LEVEL_ERROR && level != UCS_LOG_LEVEL_WARN)
        return UCS_LOG_FUNC_RC_CONTINUE;
    char text[VALUE_BYTES];
    vsnprintf(text, sizeof text, format, arguments);
    /* Settings for a transport that this host lacks are expected. */
    if (!strstr(text, "invalid configuration"))
        append(complaints, sizeof complaints, "; ", text);
    return UCS_LOG_FUNC_RC_STOP;
}

/* UCP shows a setting's value, from the environment or ucx.conf, only by printing them all. */
static void read_setting(const ucp_config_t *config, const char *name, char value[VALUE_BYTES])
{
    char *text = NULL, key[VALUE_BYTES];
    size_t size;
    value[0] = '\0';
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return;
    em_ucp.ucp_config_print(config, stream, "", UCS_CONFIG_PRINT_CONFIG);
    fclose(stream);
    snprintf(key, sizeof key, "\nUCX_%s=", name);
    const char *found = strstr(text, key);
    if (found)
        sscanf(found + strlen(key), "%255[^\n]", value);
    free(text);
}

EM_PRINTF(3) static bool set(ucp_config_t *config, const char *name, const char *format, ...)
{
    char value[2 * VALUE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    return em_ucp.ucp_config_modify(config, name, value) == UCS_OK;
}

static bool tune_tcp(ucp_config_t *config, const em_wire_options *options, bool has_rails)
{
    /* Connecting blocks (UCX 1.13 can abort if told not to), and each retry doubles the wait. That
     * version also stores the count over TX_MAX_BUFS. */
    int connect_retries = (int)fmin(fmax(log2(options->timeout_seconds) - 1, 1), 6);
    return set(config, "SYN_CNT", "%d", connect_retries) && set(config, "TX_MAX_BUFS", "-1") &&
           set(config, "PUT_ENABLE", "n") &&
           set(config, "TX_SEG_SIZE", has_rails ? RAILS_SEGMENT : TCP_SEGMENT) &&
           set(config, "RX_SEG_SIZE", TCP_SEGMENT) &&
           (!options->port_low ||
            set(config, "PORT_RANGE", "%d-%d", options->port_low, options->port_high));
}

/* UCX's TCP transport writes to whatever address a packet names, so only a list that names it
 * turns it on. */
static bool choose_transports(ucp_config_t *config, const em_wire_options *options)
{
    char transports[VALUE_BYTES], rails[VALUE_BYTES];
    read_setting(config, "TLS", transports);
    read_setting(config, "MAX_EAGER_RAILS", rails);
    bool has_rails = strtol(rails, NULL, 10) > 1;
    bool has_tcp = transports[0] != '^' && strstr(transports, "tcp");
    em_ucx.piece_bytes = has_tcp || has_rails ? EM_UCX_PIECE_MAX_BYTES : RDMA_PIECE_BYTES;
    if (has_tcp)
        return tune_tcp(config, options, has_rails);
    if (transports[0] == '^')
        return set(config, "TLS", "%s,tcp", transports);
    return (transports[0] && !strstr(transports, "all")) || set(config, "TLS", "^tcp");
}

static ucs_status_t open_context(const em_wire_options *options)
{
    ucp_config_t *config;
    ucs_status_t status = em_ucp.ucp_config_read(NULL, NULL, &config);
    if (status != UCS_OK)
        return status;
    bool is_set = choose_transports(config, options) &&
                  set(config, "KEEPALIVE_INTERVAL", "%dms", options->timeout_seconds * 250) &&
                  (!options->interface[0] || set(config, "NET_DEVICES", "%s", options->interface));
    for (size_t i = 0; i < sizeof required_settings / sizeof *required_settings; i++)
        is_set = is_set && set(config, required_settings[i][0], "%s", required_settings[i][1]);
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_AM};
    status = is_set
                 ? em_ucp.ucp_init_version(UCP_API_MAJOR, UCP_API_MINOR, &params, config, &context)
                 : UCS_ERR_INVALID_PARAM;
    em_ucp.ucp_config_release(config);
    return status;
}

static ucs_status_t open_worker(ucp_am_recv_callback_t on_message)
{
    ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucs_status_t status = em_ucp.ucp_worker_create(context, &params, &em_ucx.worker);
    if (status != UCS_OK)
        return status;
    ucp_am_handler_param_t handler = {.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                    UCP_AM_HANDLER_PARAM_FIELD_CB |
                                                    UCP_AM_HANDLER_PARAM_FIELD_FLAGS,
                                      .id = EM_UCX_MESSAGE_ID,
                                      .cb = on_message,
                                      .flags = UCP_AM_FLAG_WHOLE_MSG};
    return em_ucp.ucp_worker_set_am_recv_handler(em_ucx.worker, &handler);
}

static void list_devices(void)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return;
    em_ucp.ucp_context_print_info(context, stream);
    fclose(stream);
    char device[64];
    for (const char *at = text; (at = strstr(at, " flags ")); at++) {
        if (sscanf(at, " flags %*s %63s", device) == 1)
            append(em_ucx.devices, sizeof em_ucx.devices, ",", device);
    }
    free(text);
}

static int find_address(em_error *error)
{
    ucp_worker_attr_t worker = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
    ucs_status_t status = em_ucp.ucp_worker_query(em_ucx.worker, &worker);
    if (status != UCS_OK)
        return em_fail(error, "UCX gave no address: %s. Set MPIR_CVAR_ENCRYPT_WIRE to tcp.",
                       em_ucp.ucs_status_string(status));
    bool fits = worker.address_length <= EM_ADDRESS_MAX_BYTES;
    if (fits) {
        em_ucx.address.size = worker.address_length;
        memcpy(em_ucx.address.bytes, worker.address, worker.address_length);
    }
    em_ucp.ucp_worker_release_address(em_ucx.worker, worker.address);
    return fits ? 0
                : em_fail(error,
                          "this host has too many UCX devices: its address takes %zu bytes, and "
                          "the limit is %d. Name fewer in UCX_NET_DEVICES.",
                          worker.address_length, EM_ADDRESS_MAX_BYTES);
}

static int explain(ucs_status_t status, em_error *error)
{
    if (status == UCS_ERR_NO_DEVICE)
        return em_fail(error,
                       "the ucx wire has no transport: UCX finds no RDMA device that UCX_TLS, "
                       "UCX_NET_DEVICES and MPIR_CVAR_ENCRYPT_IFACE allow (%s). Set "
                       "MPIR_CVAR_ENCRYPT_WIRE to tcp, which runs on any network. UCX's own TCP "
                       "transport trusts the network, and is used only if UCX_TLS names it.",
                       complaints);
    return em_fail(error,
                   "UCX cannot start: %s (%s). Check the UCX_ variables, MPIR_CVAR_PORT_RANGE and "
                   "the limit on locked memory (ulimit -l), or set MPIR_CVAR_ENCRYPT_WIRE to tcp.",
                   em_ucp.ucs_status_string(status), complaints);
}

int em_ucx_worker_start(const em_wire_options *options, ucp_am_recv_callback_t on_message,
                        em_error *error)
{
    if (em_ucx_load(error) != 0)
        return -1;
    complaints[0] = '\0';
    em_ucp.ucs_log_push_handler(keep_complaint);
    ucs_status_t status = open_context(options);
    if (status == UCS_OK)
        status = open_worker(on_message);
    em_ucp.ucs_log_pop_handler();
    if ((status == UCS_OK ? find_address(error) : explain(status, error)) != 0) {
        em_ucx_worker_stop();
        return -1;
    }
    if (complaints[0])
        fprintf(stderr, "Encrypted MPICH: UCX warns: %s\n", complaints);
    list_devices();
    return 0;
}

void em_ucx_worker_stop(void)
{
    if (em_ucx.worker)
        em_ucp.ucp_worker_destroy(em_ucx.worker);
    if (context)
        em_ucp.ucp_cleanup(context);
    context = NULL;
    em_ucx = (em_ucx_state){0};
}
#endif
