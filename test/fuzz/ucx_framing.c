/* The ucx wire's own framing, which is not authenticated. UCX is left out: this file stands in for
 * the worker and the paths, and gives the wire whatever active messages the input describes.
 *
 *   step:  | action: 1 | stream: 1 | position: 2 | limit: 1 | address size: 1 | size: 2 |
 */
#include <errno.h>

#include "../support/check.h"
#include "net/ucx/table.h"

#define STEP_BYTES 8
#define STREAMS_MAX 8

/* An action's low three bits are the message's kind. */
enum { MAY_HOLD = 8, HUGE_FIELDS = 16, THEN_SERVE = 32, THEN_CLOSE = 64, SHORT_HEADER = 128 };

struct em_ucx_path {
    int unused;
};

static em_wire *wire;
static bool peers_are_gone;
static ucp_am_recv_callback_t deliver;
static em_stream *streams[STREAMS_MAX];
static uint8_t *held[4096];
static size_t held_count;
static int path_count;

int em_ucx_worker_start(em_ucx_worker *worker, const em_wire_options *options,
                        ucp_am_recv_callback_t on_message, void *argument, em_error *error)
{
    (void)options, (void)argument, (void)error;
    deliver = on_message;
    *worker = (em_ucx_worker){.address.size = 1, .fragment_bytes = 100};
    return 0;
}

void em_ucx_worker_stop(em_ucx_worker *worker)
{
    (void)worker;
    CHECK(held_count == 0 && path_count == 0 && ((em_ucx_wire *)wire)->unread.bytes == 0);
}

static unsigned drive_nothing(ucp_worker_h worker)
{
    (void)worker;
    return 0;
}

static void release_data(ucp_worker_h worker, void *data)
{
    (void)worker;
    size_t i = 0;
    while (i < held_count && held[i] != data)
        i++;
    CHECK(i < held_count);
    held[i] = held[--held_count];
    free(data);
}

em_ucp_calls em_ucp = {.ucp_worker_progress = drive_nothing, .ucp_am_data_release = release_data};

bool em_ucx_is_out_of_memory(void)
{
    return false;
}

bool em_ucx_paths_start(em_ucx_paths *paths, ucp_worker_h worker)
{
    (void)paths, (void)worker;
    return true;
}

void em_ucx_paths_stop(em_ucx_paths *paths, int seconds)
{
    (void)paths, (void)seconds;
}

em_ucx_path *em_ucx_path_take(em_ucx_paths *paths, const uint8_t *address, size_t size)
{
    (void)paths;
    CHECK(size > 0 && size <= EM_ADDRESS_MAX_BYTES);
    errno = EHOSTUNREACH;
    if (address[size - 1] == UINT8_MAX)
        return NULL;
    path_count++;
    return calloc(1, sizeof(em_ucx_path));
}

void em_ucx_path_release(em_ucx_path *path)
{
    path_count--;
    free(path);
}

void em_ucx_path_send(em_ucx_path *path, const em_ucx_header *header, const void *bytes,
                      size_t size)
{
    CHECK(path->unused == 0 && header->kind <= EM_UCX_LIMIT && (bytes || size == 0));
}

bool em_ucx_path_is_busy(const em_ucx_path *path)
{
    return path->unused;
}

int em_ucx_path_error(const em_ucx_path *path)
{
    return peers_are_gone ? ETIMEDOUT : path->unused;
}

bool em_ucx_paths_have_failed(em_ucx_paths *paths)
{
    (void)paths;
    return peers_are_gone;
}

static void arrive(const uint8_t *step)
{
    bool is_huge = step[0] & HUGE_FIELDS;
    uint64_t position = em_load_le(step + 2, 2);
    size_t size = em_load_le(step + 6, 2) * (is_huge ? 3 : 1);
    uint8_t stored[EM_UCX_HEADER_BYTES];
    em_ucx_header_store(stored,
                        &(em_ucx_header){.stream = (uint64_t)step[1] << (step[1] & 12),
                                         .position = is_huge ? position << step[4] % 49 : position,
                                         .limit = (uint64_t)step[4] << 15,
                                         .address_size = (size_t)step[5] << (is_huge * 8),
                                         .kind = step[0] & 7});
    uint8_t *payload = memset(malloc(size), step[5], size);
    ucp_am_recv_param_t params = {.recv_attr = step[0] & MAY_HOLD ? UCP_AM_RECV_ATTR_FLAG_DATA : 0};
    held[held_count++] = payload;
    ucs_status_t status =
        deliver(wire, stored, sizeof stored - !!(step[0] & SHORT_HEADER), payload, size, &params);
    CHECK(status == UCS_OK || (status == UCS_INPROGRESS && step[0] & MAY_HOLD));
    if (status == UCS_OK)
        release_data(NULL, payload);
}

static void close_stream(int index)
{
    if (streams[index])
        em_wire_ucx.close(streams[index]);
    streams[index] = NULL;
}

/* Accepts, reads and answers, as src/net would. */
static void serve(size_t read_size)
{
    em_stream *ready[STREAMS_MAX + 1];
    int count = em_wire_ucx.poll(wire, ready, STREAMS_MAX + 1);
    for (int i = 0; i < count; i++)
        CHECK(!ready[i] || *(em_stream **)ready[i]->owner == ready[i]);
    uint8_t *bytes = calloc(1, read_size);
    for (int i = 0; i < STREAMS_MAX; i++) {
        if (!streams[i] && !(streams[i] = em_wire_ucx.accept(wire)))
            continue;
        streams[i]->owner = &streams[i];
        ssize_t got = em_wire_ucx.receive(streams[i], bytes, read_size);
        CHECK(got <= (ssize_t)read_size);
        if (got < 0 ||
            (got > 0 && em_wire_ucx.send(streams[i], bytes, em_min_size(read_size, 300)) < 0) ||
            em_wire_ucx.is_dead(streams[i]))
            close_stream(i);
    }
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    em_address address;
    em_error error;
    peers_are_gone = false;
    CHECK((wire = em_wire_ucx.start(&(em_wire_options){.interface = ""}, &address, &error)));
    for (; size >= STEP_BYTES && held_count < 4096; data += STEP_BYTES, size -= STEP_BYTES) {
        arrive(data);
        if (data[0] & THEN_SERVE)
            serve(1 + (size_t)data[4] * data[4]);
        if (data[0] & THEN_CLOSE)
            close_stream(data[1] % STREAMS_MAX);
    }
    for (int i = 0; i < STREAMS_MAX; i++)
        close_stream(i);
    peers_are_gone = true;
    em_wire_ucx.stop(wire);
    return 0;
}
