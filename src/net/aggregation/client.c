#include "net/aggregation/client.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "net/party/dial.h"
#include "net/wire.h"

#define DIAL_POLL_MILLISECONDS 50

/* A longer gap between two polls was this rank's own doing. */
#define LONGEST_GAP_SECONDS 0.25

/* Silence may mean only that another node is late. After so long, a ping finds out. */
#define PING_SECONDS 1.0

struct em_client {
    em_channel *channel;
    em_outbox outbox;
    bool is_blocked; /* the socket has not taken all that the channel holds */
    int timeout_seconds;
    double last_poll, silent_seconds;
    uint64_t masked_bytes;
    char name[EM_PARTY_NAME_BYTES];
    uint8_t frame[EM_RECORD_MAX_BODY];
};

/* Returns 1 with the next frame, 0 if there is none yet, or em_fail(). */
static int receive(em_client *client, size_t *size, em_error *error)
{
    int status = em_channel_peek(client->channel, size, error);
    return status == 1 && em_channel_take(client->channel, client->frame, error) < 0 ? -1 : status;
}

static int give_up(const em_client *client, em_error *error)
{
    em_error cause = *error;
    return em_fail(
        error,
        "the aggregator %s did not answer in %d s: %s. Start it with 'empich aggregate', "
        "or unset MPIR_CVAR_ENCRYPT_AGGREGATOR.",
        client->name, client->timeout_seconds, cause.text);
}

static int dial(em_client *client, const em_membership *own, int aggregator, double deadline,
                em_error *error)
{
    em_channel_state *state = em_secret_alloc(sizeof *state);
    em_party_dial *attempt = state ? em_party_dial_start(own, aggregator, 0) : NULL;
    int fd = -1;
    int status = attempt ? 0 : em_fail(error, "there is no memory to call the aggregator.");
    while (status == 0 && (status = em_party_dial_advance(attempt, &fd, state, error)) == 0) {
        struct pollfd awaited = em_party_dial_awaits(attempt);
        if (em_now() > deadline)
            status = give_up(client, error);
        else
            poll(&awaited, 1, DIAL_POLL_MILLISECONDS);
    }
    if (status == 1)
        client->channel = em_channel_open(fd, state, error);
    em_party_dial_end(attempt);
    em_secret_free(state, sizeof *state);
    return client->channel ? 0 : -1;
}

/* Returns 1 with the first frame, 0 if the link ended before it, or em_fail(). */
static int await_first_frame(em_client *client, size_t *size, em_error *error)
{
    double deadline = em_now() + client->timeout_seconds;
    int status;
    while ((status = em_channel_peek(client->channel, size, error)) == 0) {
        if (em_now() > deadline) {
            em_fail(error, "it shook hands, and then said nothing");
            return give_up(client, error);
        }
        poll(&(struct pollfd){em_channel_descriptor(client->channel), POLLIN, 0}, 1,
             DIAL_POLL_MILLISECONDS);
    }
    if (status < 0)
        return strstr(error->text, "authentication failed") ? -1 : 0;
    return em_channel_take(client->channel, client->frame, error) == 0 ? 1 : -1;
}

static int check_welcome(const em_client *client, size_t size, em_error *error)
{
    const uint8_t *welcome = client->frame;
    if (size != EM_WELCOME_BYTES || welcome[0] != EM_WELCOME ||
        welcome[1] != EM_AGGREGATION_VERSION)
        return em_fail(error,
                       "the aggregator %s does not speak version %d of the protocol. Run the same "
                       "release of Encrypted MPICH there.",
                       client->name, EM_AGGREGATION_VERSION);
    if (!welcome[2])
        return em_fail(error,
                       "the aggregator %s serves no more ranks under this job's identity. Give "
                       "each job its own, or raise --ranks of 'empich aggregate'.",
                       client->name);
    return 0;
}

/* A crowded door may drop a caller that already has its reply, and so believes itself admitted. */
static int get_welcome(em_client *client, const em_membership *own, int aggregator, em_error *error)
{
    for (double deadline = em_now() + own->timeout_seconds;;) {
        size_t size;
        if (dial(client, own, aggregator, deadline, error) != 0)
            return -1;
        int status = await_first_frame(client, &size, error);
        if (status != 0)
            return status < 0 ? -1 : check_welcome(client, size, error);
        if (em_now() > deadline)
            return give_up(client, error);
        em_channel_close(client->channel);
        client->channel = NULL;
        poll(NULL, 0, DIAL_POLL_MILLISECONDS);
    }
}

em_client *em_client_connect(const em_membership *own, int aggregator, em_error *error)
{
    em_client *client = calloc(1, sizeof *client);
    if (!client) {
        em_fail(error, "there is no memory for the link to the aggregator.");
        return NULL;
    }
    em_outbox_init(&client->outbox);
    client->timeout_seconds = own->timeout_seconds;
    memcpy(client->name, own->roster->parties[aggregator].name, sizeof client->name);
    if (get_welcome(client, own, aggregator, error) == 0)
        return client;
    em_client_close(client);
    return NULL;
}

void em_client_close(em_client *client)
{
    if (client)
        em_channel_close(client->channel);
    free(client);
}

int em_client_add(em_client *client, em_outgoing_chunk *chunk, em_error *error)
{
    client->masked_bytes += chunk->id.size;
    return em_outbox_add(&client->outbox, chunk, error);
}

static int lose_link(const em_client *client, em_error *error)
{
    em_error cause = *error;
    return em_fail(error, "lost the aggregator %s: %s.", client->name, cause.text);
}

static bool fill_channel(em_client *client)
{
    bool has_put = false;
    size_t size;
    for (const uint8_t *frame; (frame = em_outbox_peek(&client->outbox, &size)) &&
                               em_channel_has_room(client->channel, size);) {
        em_channel_put(client->channel, frame, size);
        em_outbox_pop(&client->outbox);
        has_put = true;
    }
    return has_put;
}

/* The channel is filled only when it is empty, which shows when each chunk has left. */
int em_client_send(em_client *client, em_error *error)
{
    bool has_moved = false;
    while (client->is_blocked || fill_channel(client)) {
        int status = em_channel_flush(client->channel, error);
        if (status < 0)
            return lose_link(client, error);
        client->is_blocked = status == 0;
        if (client->is_blocked)
            break;
        em_outbox_flushed(&client->outbox);
        has_moved = true;
    }
    return has_moved;
}

static int receive_all(em_client *client, em_error *error)
{
    bool has_moved = false;
    size_t size;
    for (int status; (status = receive(client, &size, error)) != 0; has_moved = true) {
        if (status < 0)
            return lose_link(client, error);
        if (!em_outbox_take(&client->outbox, client->frame, size))
            return em_fail(error,
                           "authentication failed: the aggregator %s sent what answers no chunk "
                           "under way. It is faulty or dishonest.",
                           client->name);
    }
    return has_moved;
}

/* An outage that is shorter than the timeout can hold TCP up for twice as long. */
static int bear_silence(em_client *client, bool is_owed_sums, em_error *error)
{
    double now = em_now_coarse();
    client->silent_seconds += fmin(now - client->last_poll, LONGEST_GAP_SECONDS);
    client->last_poll = now;
    if (!is_owed_sums && client->silent_seconds >= PING_SECONDS &&
        client->outbox.ping == EM_NO_PING)
        client->outbox.ping = EM_PING_QUEUED;
    if (client->silent_seconds < 2 * client->timeout_seconds + EM_RECOVERY_SECONDS)
        return 0;
    return em_fail(
        error,
        is_owed_sums
            ? "authentication failed: the aggregator %s has withheld a sum for "
              "%d s after all nodes sent their parts. It is stopped, cut off "
              "or dishonest."
            : "lost the aggregator %s: it has not answered for %d s. It is stopped or cut off.",
        client->name, (int)client->silent_seconds);
}

int em_client_progress(em_client *client, bool is_owed_sums, em_error *error)
{
    if (client->outbox.count == 0)
        return 0;
    int received = receive_all(client, error);
    int sent = received < 0 ? -1 : em_client_send(client, error);
    if (sent < 0)
        return -1;
    if (!received && !sent)
        return bear_silence(client, is_owed_sums, error);
    client->silent_seconds = 0;
    return received || sent;
}

struct pollfd em_client_awaits(const em_client *client)
{
    return (struct pollfd){.fd = client->outbox.count ? em_channel_descriptor(client->channel) : -1,
                           .events = client->is_blocked ? POLLIN | POLLOUT : POLLIN};
}

int em_client_chunks(const em_client *client)
{
    return client->outbox.count;
}

em_client_bytes em_client_count_bytes(const em_client *client)
{
    return (em_client_bytes){client->masked_bytes, em_channel_bytes_sent(client->channel),
                             em_channel_bytes_received(client->channel)};
}
