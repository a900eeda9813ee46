#include "net/party/channel.h"

#include <errno.h>
#include <linux/sockios.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "crypto/residue.h"
#include "net/tcp/liveness.h"

#define FRAME_MAX_BYTES (EM_RECORD_MAX_BODY + EM_RECORD_OVERHEAD)

/* What is read past the record at hand is moved later, so it is kept short: enough for a few small
 * records in one call, or for the header after a large one. */
#define FIRST_READ_BYTES 16384
#define READ_AHEAD_BYTES 256

typedef struct {
    em_cipher send, receive;
} ciphers;

struct em_channel {
    int fd;
    ciphers *keys;
    char name[EM_PARTY_NAME_BYTES];
    int timeout_seconds;
    em_liveness liveness;
    double next_liveness_check;
    uint64_t bytes_sent, bytes_received;
    size_t out_start, out_end, out_capacity, in_start, in_end;
    uint8_t *out, in[FRAME_MAX_BYTES + READ_AHEAD_BYTES];
};

em_channel *em_channel_open(int fd, const em_channel_state *state, em_error *error)
{
    em_channel *channel = calloc(1, sizeof *channel);
    uint8_t *out = channel ? malloc(2 * FRAME_MAX_BYTES) : NULL;
    ciphers *keys = out ? em_secret_alloc(sizeof *keys) : NULL;
    if (!keys) {
        free(out);
        free(channel);
        close(fd);
        em_fail(error, "out of memory for the link to party '%s'", state->name);
        return NULL;
    }
    em_cipher_init(&keys->send, EM_AES_256_GCM, state->send_key, EM_REKEY_BYTES_MAX);
    em_cipher_init(&keys->receive, EM_AES_256_GCM, state->receive_key, EM_REKEY_BYTES_MAX);
    em_wipe_stack();
    keys->send.next_number = keys->receive.next_number = 1; /* the greeting sent one each way */
    channel->keys = keys;
    channel->out = out;
    channel->out_capacity = 2 * FRAME_MAX_BYTES;
    channel->fd = fd;
    memcpy(channel->name, state->name, sizeof channel->name);
    channel->timeout_seconds = state->timeout_seconds;
    em_socket_watch(fd, state->timeout_seconds);
    return channel;
}

void em_channel_close(em_channel *channel)
{
    if (!channel)
        return;
    close(channel->fd);
    em_secret_free(channel->keys, sizeof *channel->keys);
    free(channel->out);
    free(channel);
}

int em_channel_descriptor(const em_channel *channel)
{
    return channel->fd;
}

uint64_t em_channel_bytes_sent(const em_channel *channel)
{
    return channel->bytes_sent;
}

uint64_t em_channel_bytes_received(const em_channel *channel)
{
    return channel->bytes_received;
}

/* What a send or a receive that moved nothing means: 0 to try again, or em_fail(). */
static int judge_standstill(em_channel *channel, ssize_t result, em_error *error)
{
    if (result == 0 || (errno != EAGAIN && errno != EINTR))
        return em_fail(error, "the link to party '%s' was lost (%s). That party's output says why",
                       channel->name, result == 0 ? "it was closed" : strerror(errno));
    double now = em_now_coarse();
    if (now < channel->next_liveness_check)
        return 0;
    channel->next_liveness_check = now + 1;
    if (!em_socket_is_dead(&channel->liveness, channel->fd, channel->timeout_seconds))
        return 0;
    return em_fail(error,
                   "the link to party '%s' was lost: its host has not answered for %d seconds. "
                   "Check that host and the network",
                   channel->name, channel->timeout_seconds);
}

bool em_channel_has_room(const em_channel *channel, size_t size)
{
    return size <= EM_RECORD_MAX_BODY &&
           channel->out_end + size + EM_RECORD_OVERHEAD <= channel->out_capacity;
}

static void seal(em_channel *channel, em_record_kind kind, const void *body, size_t size)
{
    em_record record = {kind, size, channel->out + channel->out_end, .plain = (void *)body};
    em_record_seal_next(&channel->keys->send, &record);
    channel->out_end += size + EM_RECORD_OVERHEAD;
    channel->bytes_sent += size + EM_RECORD_OVERHEAD;
}

void em_channel_put(em_channel *channel, const void *body, size_t size)
{
    seal(channel, EM_RECORD_MESSAGE, body, size);
}

size_t em_channel_queued(const em_channel *channel)
{
    return channel->out_end - channel->out_start;
}

/* Leaves at least half of the buffer free, so that each byte is moved once on average. */
static bool make_room(em_channel *channel)
{
    size_t queued = em_channel_queued(channel);
    if (queued > channel->out_capacity / 2) {
        uint8_t *larger = realloc(channel->out, 2 * channel->out_capacity);
        if (!larger)
            return false;
        channel->out = larger;
        channel->out_capacity *= 2;
    }
    memmove(channel->out, channel->out + channel->out_start, queued);
    channel->out_start = 0;
    channel->out_end = queued;
    return true;
}

bool em_channel_queue(em_channel *channel, em_record_kind kind, const void *body, size_t size)
{
    if (size > EM_RECORD_MAX_BODY || (!em_channel_has_room(channel, size) && !make_room(channel)))
        return false;
    seal(channel, kind, body, size);
    return true;
}

int em_channel_flush(em_channel *channel, em_error *error)
{
    if (channel->out_end == 0)
        return 1;
    ssize_t sent = send(channel->fd, channel->out + channel->out_start,
                        channel->out_end - channel->out_start, MSG_NOSIGNAL);
    if (sent <= 0)
        return judge_standstill(channel, sent, error);
    channel->out_start += (size_t)sent;
    if (channel->out_start < channel->out_end)
        return 0;
    channel->out_start = channel->out_end = 0;
    return 1;
}

bool em_channel_linger(em_channel *channel)
{
    em_error ignored;
    int fd = channel->fd, unacknowledged = 0;
    struct pollfd state = {fd, 0, 0};
    (void)recv(fd, NULL, INT32_MAX, MSG_TRUNC);
    int flushed = em_channel_flush(channel, &ignored);
    return flushed == 0 || (flushed > 0 && poll(&state, 1, 0) == 0 &&
                            ioctl(fd, SIOCOUTQ, &unacknowledged) == 0 && unacknowledged > 0);
}

static int refuse_record(const em_channel *channel, em_error *error)
{
    return em_fail(error,
                   "authentication failed on the link to party '%s': it sent junk, or the network "
                   "changed its data",
                   channel->name);
}

int em_channel_peek_any(em_channel *channel, em_record_kind *kind, size_t *size, em_error *error)
{
    for (bool is_drained = false;;) {
        size_t held = channel->in_end - channel->in_start, wanted = FIRST_READ_BYTES;
        if (held >= EM_RECORD_HEADER_BYTES) {
            em_record record;
            bool is_in_bounds = em_record_parse(&record, channel->in + channel->in_start);
            *kind = record.kind;
            *size = record.size;
            if (!is_in_bounds)
                return refuse_record(channel, error);
            if (held >= record.size + EM_RECORD_OVERHEAD)
                return 1;
            wanted = record.size + EM_RECORD_OVERHEAD + READ_AHEAD_BYTES;
        }
        if (is_drained)
            return 0;
        if (channel->in_start > 0) {
            memmove(channel->in, channel->in + channel->in_start, held);
            channel->in_start = 0;
            channel->in_end = held;
        }
        ssize_t received = recv(channel->fd, channel->in + held, wanted - held, 0);
        if (received <= 0)
            return judge_standstill(channel, received, error);
        channel->in_end += (size_t)received;
        is_drained = channel->in_end < wanted;
    }
}

int em_channel_peek(em_channel *channel, size_t *size, em_error *error)
{
    em_record_kind kind = EM_RECORD_MESSAGE;
    int result = em_channel_peek_any(channel, &kind, size, error);
    return kind == EM_RECORD_MESSAGE ? result : refuse_record(channel, error);
}

int em_channel_take(em_channel *channel, void *body, em_error *error)
{
    em_record record = {.plain = body};
    if (!em_record_parse(&record, channel->in + channel->in_start) ||
        !em_record_open_next(&channel->keys->receive, &record))
        return refuse_record(channel, error);
    channel->in_start += record.size + EM_RECORD_OVERHEAD;
    channel->bytes_received += record.size + EM_RECORD_OVERHEAD;
    return 0;
}
