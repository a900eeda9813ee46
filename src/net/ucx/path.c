#ifdef HAVE_UCX
#include "net/ucx/path.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "base/polled_time.h"
#include "net/wire.h"

/* Paths that no stream uses are kept for a second attempt, but strangers can make them too. */
#define UNUSED_MAX 128

/* A peer that has had our last message may have gone, and then never answers a flush. */
#define FLUSH_SECONDS 0.2

/* UCX parses an address without knowing its size, and gives up within this many zero bytes. */
#define ADDRESS_PADDING_BYTES (32 << 10)

struct em_ucx_path {
    em_ucx_paths *paths;
    ucp_ep_h endpoint;
    int users, waiting_messages, error;
    TAILQ_ENTRY(em_ucx_path) all;
    size_t address_size;
    uint8_t address[];
};

/* UCX reads the payload through a callback, so it never has an address that it could register. */
typedef struct {
    em_ucx_path *path;
    const uint8_t *source; /* the caller's bytes during the call, and `copy` after it */
    size_t size;
    uint8_t header[EM_UCX_HEADER_BYTES];
    uint8_t copy[];
} message;

static void *start_packing(void *context, const void *buffer, size_t count)
{
    (void)context, (void)count;
    return (void *)buffer;
}

static size_t packed_size(void *state)
{
    return ((message *)state)->size;
}

static size_t pack(void *state, size_t offset, void *out, size_t capacity)
{
    const message *sent = state;
    size_t size = em_min_size(capacity, sent->size - offset);
    memcpy(out, sent->source + offset, size);
    return size;
}

static void finish_packing(void *state)
{
    (void)state;
}

bool em_ucx_paths_start(em_ucx_paths *paths, ucp_worker_h worker)
{
    static const ucp_generic_dt_ops_t operations = {.start_pack = start_packing,
                                                    .packed_size = packed_size,
                                                    .pack = pack,
                                                    .finish = finish_packing};
    *paths = (em_ucx_paths){.worker = worker};
    TAILQ_INIT(&paths->all);
    return em_ucp.ucp_dt_create_generic(&operations, NULL, &paths->message_type) == UCS_OK;
}

static int to_errno(ucs_status_t status)
{
    switch (status) {
    case UCS_ERR_NO_MEMORY:
        return ENOMEM;
    case UCS_ERR_TIMED_OUT:
    case UCS_ERR_ENDPOINT_TIMEOUT:
        return ETIMEDOUT;
    case UCS_ERR_CONNECTION_RESET:
        return ECONNABORTED; /* ECONNRESET would mean that the listener refused the handshake */
    case UCS_ERR_UNREACHABLE:
    case UCS_ERR_NOT_CONNECTED:
        return EHOSTUNREACH;
    default:
        return EIO;
    }
}

static void fail(void *context, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    em_ucx_path *path = context;
    if (!path->error)
        path->error = to_errno(status);
    path->paths->have_failed = true;
}

static void free_if_done(em_ucx_path *path)
{
    if (!path->endpoint && path->waiting_messages == 0)
        free(path);
}

static void on_request_done(void *request, ucs_status_t status, void *paths)
{
    (void)status;
    ((em_ucx_paths *)paths)->request_count--;
    em_ucp.ucp_request_free(request);
}

static void start_request(em_ucx_path *path, __typeof__(ucp_ep_flush_nbx) *call, uint32_t flags)
{
    ucp_request_param_t params = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS |
                                                  UCP_OP_ATTR_FIELD_CALLBACK |
                                                  UCP_OP_ATTR_FIELD_USER_DATA,
                                  .flags = flags,
                                  .cb.send = on_request_done,
                                  .user_data = path->paths};
    ucs_status_ptr_t request = call(path->endpoint, &params);
    path->paths->request_count += UCS_PTR_IS_PTR(request);
}

/* UCX calls no error handler after this, and cancels what still waits. A close that flushes could
 * not be given up on: UCX aborts if its worker ends first. */
static void close_path(em_ucx_path *path)
{
    TAILQ_REMOVE(&path->paths->all, path, all);
    path->paths->unused_count--;
    start_request(path, em_ucp.ucp_ep_close_nbx, UCP_EP_CLOSE_FLAG_FORCE);
    path->endpoint = NULL;
    free_if_done(path);
}

static void wait_for_zero(em_ucx_paths *paths, const int *count, double seconds)
{
    em_polled_time waited = {.last_poll = em_now_coarse()};
    while (*count > 0 && em_polled_time_advance(&waited) < seconds) {
        if (!em_ucp.ucp_worker_progress(paths->worker))
            sched_yield();
    }
}

void em_ucx_paths_stop(em_ucx_paths *paths, int seconds)
{
    wait_for_zero(paths, &paths->waiting_messages, seconds);
    em_ucx_path *path;
    TAILQ_FOREACH(path, &paths->all, all)
    {
        if (!path->error)
            start_request(path, em_ucp.ucp_ep_flush_nbx, 0);
    }
    wait_for_zero(paths, &paths->request_count, FLUSH_SECONDS);
    for (em_ucx_path *next = TAILQ_FIRST(&paths->all); (path = next);) {
        next = TAILQ_NEXT(path, all);
        close_path(path);
    }
    wait_for_zero(paths, &paths->request_count, seconds);
    wait_for_zero(paths, &paths->waiting_messages, seconds);
    em_ucp.ucp_dt_destroy(paths->message_type);
}

static em_ucx_path *find(em_ucx_paths *paths, const uint8_t *address, size_t size)
{
    em_ucx_path *path;
    TAILQ_FOREACH(path, &paths->all, all)
    {
        if (!path->error && path->address_size == size && !memcmp(path->address, address, size))
            return path;
    }
    return NULL;
}

static ucs_status_t connect_path(em_ucx_path *path)
{
    static uint8_t padded[EM_ADDRESS_MAX_BYTES + ADDRESS_PADDING_BYTES];
    memset(padded, 0, EM_ADDRESS_MAX_BYTES);
    memcpy(padded, path->address, path->address_size);
    /* Without this mode UCX promises neither an error nor a completion when a peer dies. */
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                                            UCP_EP_PARAM_FIELD_ERR_HANDLER,
                              .address = (const ucp_address_t *)padded,
                              .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                              .err_handler = {.cb = fail, .arg = path}};
    return em_ucp.ucp_ep_create(path->paths->worker, &params, &path->endpoint);
}

static void close_spare_paths(em_ucx_paths *paths)
{
    for (em_ucx_path *path = TAILQ_FIRST(&paths->all), *next; path; path = next) {
        next = TAILQ_NEXT(path, all);
        if (path->users == 0 && (path->error || paths->unused_count > UNUSED_MAX))
            close_path(path);
    }
}

em_ucx_path *em_ucx_path_take(em_ucx_paths *paths, const uint8_t *address, size_t size)
{
    em_ucx_path *path = find(paths, address, size);
    if (path) {
        paths->unused_count -= path->users++ == 0;
        return path;
    }
    if (paths->unused_count > 0)
        close_spare_paths(paths);
    if (!(path = malloc(sizeof *path + size)))
        return NULL;
    *path = (em_ucx_path){.paths = paths, .users = 1, .address_size = size};
    memcpy(path->address, address, size);
    ucs_status_t status = connect_path(path);
    if (status != UCS_OK) {
        free(path);
        errno = to_errno(status);
        return NULL;
    }
    TAILQ_INSERT_TAIL(&paths->all, path, all);
    return path;
}

void em_ucx_path_release(em_ucx_path *path)
{
    path->paths->unused_count += --path->users == 0;
}

static void on_sent(void *request, ucs_status_t status, void *context)
{
    em_ucx_path *path = ((message *)context)->path;
    if (status != UCS_OK)
        fail(path, NULL, status);
    path->waiting_messages--;
    path->paths->waiting_messages--;
    free_if_done(path);
    free(context);
    em_ucp.ucp_request_free(request);
}

/* UCX's short protocol copies the bytes within the call, or refuses them. */
static bool send_at_once(em_ucx_path *path, const uint8_t *header, const void *bytes, size_t size)
{
    ucp_request_param_t params = {.op_attr_mask =
                                      UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL,
                                  .flags = UCP_AM_SEND_FLAG_EAGER};
    return !em_ucp.ucp_am_send_nbx(path->endpoint, EM_UCX_MESSAGE_ID, header, EM_UCX_HEADER_BYTES,
                                   bytes, size, &params);
}

static ucs_status_t send_packed(em_ucx_path *path, const uint8_t *header, const void *bytes,
                                size_t size)
{
    message *sent = malloc(sizeof *sent + size);
    if (!sent)
        return UCS_ERR_NO_MEMORY;
    *sent = (message){.path = path, .source = bytes, .size = size};
    memcpy(sent->header, header, EM_UCX_HEADER_BYTES);
    ucp_request_param_t params = {.op_attr_mask =
                                      UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_DATATYPE |
                                      UCP_OP_ATTR_FIELD_MEMORY_TYPE | UCP_OP_ATTR_FIELD_CALLBACK |
                                      UCP_OP_ATTR_FIELD_USER_DATA,
                                  .flags = UCP_AM_SEND_FLAG_EAGER,
                                  .datatype = path->paths->message_type,
                                  .memory_type = UCS_MEMORY_TYPE_HOST,
                                  .cb.send = on_sent,
                                  .user_data = sent};
    ucs_status_ptr_t request = em_ucp.ucp_am_send_nbx(
        path->endpoint, EM_UCX_MESSAGE_ID, sent->header, EM_UCX_HEADER_BYTES, sent, 1, &params);
    if (!UCS_PTR_IS_PTR(request)) {
        free(sent);
        return UCS_PTR_STATUS(request);
    }
    sent->source = memcpy(sent->copy, bytes, size);
    path->waiting_messages++;
    path->paths->waiting_messages++;
    return UCS_OK;
}

void em_ucx_path_send(em_ucx_path *path, const em_ucx_header *header, const void *bytes,
                      size_t size)
{
    uint8_t stored[EM_UCX_HEADER_BYTES];
    em_ucx_header_store(stored, header);
    if (path->error || send_at_once(path, stored, bytes, size))
        return;
    ucs_status_t status = send_packed(path, stored, bytes, size);
    if (status != UCS_OK)
        fail(path, NULL, status);
}

bool em_ucx_path_is_busy(const em_ucx_path *path)
{
    return path->waiting_messages > 0;
}

int em_ucx_path_error(const em_ucx_path *path)
{
    return path->error;
}

bool em_ucx_paths_have_failed(em_ucx_paths *paths)
{
    bool result = paths->have_failed;
    paths->have_failed = false;
    return result;
}
#endif
