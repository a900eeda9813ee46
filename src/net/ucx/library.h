/* Every UCX function that this library can call. UCX is loaded only when its wire starts, because
 * loading it in the usual way hooks the program's mmap and takes over its signals. */
#ifndef EM_NET_UCX_LIBRARY_H
#define EM_NET_UCX_LIBRARY_H

#include <stdbool.h>
#include <ucp/api/ucp.h>
#include <ucs/debug/log_def.h>
#include <uct/api/uct.h>

#include "base/error.h"

#define EM_UCX_LOG_LINE_BYTES 400

/* clang-format off */
#define EM_UCP_CALLS(X) \
    X(uct_query_components) X(uct_release_component_list) \
    X(ucp_config_read) X(ucp_config_release) \
    X(ucp_init_version) X(ucp_context_print_info) X(ucp_cleanup) \
    X(ucp_worker_create) X(ucp_worker_query) X(ucp_worker_release_address) \
    X(ucp_worker_set_am_recv_handler) X(ucp_worker_progress) X(ucp_worker_destroy) \
    X(ucp_worker_get_efd) X(ucp_worker_arm) X(ucp_worker_signal) \
    X(ucp_ep_create) X(ucp_ep_flush_nbx) X(ucp_ep_close_nbx) \
    X(ucp_dt_create_generic) X(ucp_dt_destroy) \
    X(ucp_am_send_nbx) X(ucp_am_data_release) X(ucp_request_free) \
    X(ucs_log_push_handler) X(ucs_log_pop_handler) X(ucs_status_string)
/* clang-format on */

#define EM_UCP_POINTER(name) __typeof__(name) *name; // NOLINT(bugprone-macro-parentheses)
typedef struct {
    EM_UCP_CALLS(EM_UCP_POINTER)
    /* What `ucx_info -c` calls. Older versions take no filter, and ignore it. */
    void (*ucs_config_parser_print_all_opts)(FILE *stream, const char *prefix,
                                             ucs_config_print_flags_t flags, void *tables,
                                             const char *filter);
    void *ucs_config_global_list;
} em_ucp_calls;

extern em_ucp_calls em_ucp;

/* Fills em_ucp. Returns 0 or em_fail(). */
EM_MUST_CHECK int em_ucx_load(em_error *error);

/* Returns a "UCX_NAME=value" line for each setting of each module loaded, with the value that the
 * module would read now. The caller frees it. NULL if memory runs out. */
char *em_ucx_list_settings(void);

/* Takes an error from UCX's log. When UCX cannot pin a buffer, it may try for ever without
 * returning, both as it starts and in a send. So this names the limit and ends the process. */
void em_ucx_exit_if_about_locking(const char *error_text);

/* True once UCX has failed to grow a pool of buffers. It would go on trying for ever. */
bool em_ucx_is_out_of_memory(void);

#endif
