#ifdef HAVE_UCX
#include "net/ucx/worker.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "net/ucx/header.h"
#include "net/ucx/settings.h"

/* UCX's log handlers take no context. */
static char complaints[512];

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
    char text[EM_UCX_LOG_LINE_BYTES];
    vsnprintf(text, sizeof text, format, arguments);
    if (level == UCS_LOG_LEVEL_ERROR)
        em_ucx_exit_if_about_locking(text);
    if (!strstr(complaints, text))
        append(complaints, sizeof complaints, "; ", text);
    return UCS_LOG_FUNC_RC_STOP;
}

/* A module's settings are listed only once it is loaded. */
static ucs_status_t load_modules(void)
{
    uct_component_h *components;
    unsigned count;
    ucs_status_t status = em_ucp.uct_query_components(&components, &count);
    if (status == UCS_OK)
        em_ucp.uct_release_component_list(components);
    return status;
}

static ucs_status_t open_context(em_ucx_worker *worker)
{
    ucp_config_t *config;
    ucs_status_t status = em_ucp.ucp_config_read(NULL, NULL, &config);
    if (status != UCS_OK)
        return status;
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                           .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP};
    status =
        em_ucp.ucp_init_version(UCP_API_MAJOR, UCP_API_MINOR, &params, config, &worker->context);
    em_ucp.ucp_config_release(config);
    return status;
}

static ucs_status_t open_worker(em_ucx_worker *worker, ucp_am_recv_callback_t on_message,
                                void *argument)
{
    ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
                                  .thread_mode = UCS_THREAD_MODE_SERIALIZED};
    ucs_status_t status = em_ucp.ucp_worker_create(worker->context, &params, &worker->handle);
    if (status == UCS_OK)
        status = em_ucx_wakeup_start(&worker->wakeup, worker->handle);
    if (status != UCS_OK)
        return status;
    worker->has_wakeup = true;
    ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                      UCP_AM_HANDLER_PARAM_FIELD_ARG | UCP_AM_HANDLER_PARAM_FIELD_FLAGS,
        .id = EM_UCX_MESSAGE_ID,
        .cb = on_message,
        .arg = argument,
        .flags = UCP_AM_FLAG_WHOLE_MSG};
    return em_ucp.ucp_worker_set_am_recv_handler(worker->handle, &handler);
}

/* The check does not rely on our reading of UCX_TLS, and comes before any port is open. */
static ucs_status_t list_devices(em_ucx_worker *worker)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return UCS_ERR_NO_MEMORY;
    em_ucp.ucp_context_print_info(worker->context, stream);
    if (fclose(stream) != 0) {
        free(text);
        return UCS_ERR_NO_MEMORY;
    }
    bool has_tcp = strstr(text, " tcp/");
    char device[64];
    for (const char *at = text; (at = strstr(at, " flags ")); at++) {
        if (sscanf(at, " flags %*s %63s", device) == 1)
            append(worker->devices, sizeof worker->devices, ",", device);
    }
    free(text);
    return has_tcp && !worker->uses_tcp ? UCS_ERR_NO_DEVICE : UCS_OK;
}

static int find_address(em_ucx_worker *worker, em_error *error)
{
    ucp_worker_attr_t attributes = {.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS};
    ucs_status_t status = em_ucp.ucp_worker_query(worker->handle, &attributes);
    if (status != UCS_OK)
        return em_fail(error, "UCX gave no address: %s. Set MPIR_CVAR_ENCRYPT_WIRE to tcp.",
                       em_ucp.ucs_status_string(status));
    bool fits = attributes.address_length <= EM_ADDRESS_MAX_BYTES;
    if (fits) {
        worker->address.size = attributes.address_length;
        memcpy(worker->address.bytes, attributes.address, attributes.address_length);
    }
    em_ucp.ucp_worker_release_address(worker->handle, attributes.address);
    return fits ? 0
                : em_fail(error,
                          "this host has too many UCX devices: its address takes %zu bytes, and "
                          "the limit is %d. Name fewer in UCX_NET_DEVICES.",
                          attributes.address_length, EM_ADDRESS_MAX_BYTES);
}

/* `ignored` names a setting that did not take effect, or is NULL. */
static int explain(ucs_status_t status, const char *ignored, em_error *error)
{
    if (ignored)
        return em_fail(error,
                       "UCX cannot start safely: UCX_%s did not take effect (%s). Check the UCX_ "
                       "variables, use a UCX from 1.13 to 1.22, or set MPIR_CVAR_ENCRYPT_WIRE to "
                       "tcp.",
                       ignored, complaints[0] ? complaints : "this UCX lacks or overrides it");
    if (status == UCS_ERR_NO_DEVICE)
        return em_fail(error,
                       "the ucx wire has no transport: UCX finds no RDMA device that UCX_TLS, "
                       "UCX_NET_DEVICES and MPIR_CVAR_ENCRYPT_IFACE allow (%s). Set "
                       "MPIR_CVAR_ENCRYPT_WIRE to tcp, which runs on any network. UCX's own TCP "
                       "transport gives the network a rank's memory, so it is used only if UCX_TLS "
                       "names it and MPIR_CVAR_ENCRYPT_UCX_TCP=1.",
                       complaints);
    return em_fail(error,
                   "UCX cannot start: %s (%s). Check the UCX_ variables, MPIR_CVAR_PORT_RANGE and "
                   "the limits on locked memory (ulimit -l) and files (ulimit -n), or set "
                   "MPIR_CVAR_ENCRYPT_WIRE to tcp.",
                   em_ucp.ucs_status_string(status), complaints);
}

int em_ucx_worker_start(em_ucx_worker *worker, const em_wire_options *options,
                        ucp_am_recv_callback_t on_message, void *argument, em_error *error)
{
    if (em_ucx_load(error) != 0)
        return -1;
    *worker = (em_ucx_worker){0};
    complaints[0] = '\0';
    em_ucp.ucs_log_push_handler(keep_complaint);
    ucs_status_t status = load_modules();
    em_ucx_settings settings;
    const char *ignored = NULL;
    em_ucx_settings_choose(&settings, options);
    worker->fragment_bytes = settings.fragment_bytes;
    worker->uses_tcp = settings.uses_tcp;
    if (status == UCS_OK)
        status = em_ucx_settings_impose(&settings, &ignored);
    if (status == UCS_OK)
        status = open_context(worker);
    if (status == UCS_OK)
        status = list_devices(worker);
    /* The context has loaded further transports, which read their settings when the worker opens.
     */
    if (status == UCS_OK)
        status = em_ucx_settings_impose(&settings, &ignored);
    if (status == UCS_OK)
        status = open_worker(worker, on_message, argument);
    em_ucx_settings_end(&settings);
    em_ucp.ucs_log_pop_handler();
    if ((status == UCS_OK ? find_address(worker, error) : explain(status, ignored, error)) != 0) {
        em_ucx_worker_stop(worker);
        return -1;
    }
    if (complaints[0])
        fprintf(stderr, "Encrypted MPICH: UCX warns: %s\n", complaints);
    return 0;
}

void em_ucx_worker_stop(em_ucx_worker *worker)
{
    if (worker->has_wakeup)
        em_ucx_wakeup_stop(&worker->wakeup);
    if (worker->handle)
        em_ucp.ucp_worker_destroy(worker->handle);
    if (worker->context)
        em_ucp.ucp_cleanup(worker->context);
}
#endif
