#include "private/federation/lane.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "crypto/kdf.h"
#include "private/federation/pace.h"

/* Less than this waits for company, until the lane has nothing else to do. */
#define FLUSH_BYTES 32768
#define BRIEF_BYTES 16384

/* How long a failed lane tries to get its last notice through. */
#define FAREWELL_SECONDS 2.0
#define FAREWELL_PAUSE_MICROSECONDS 1000

#define NOBODY (-1)

typedef struct {
    em_channel *channel;    /* NULL for this party, and after a failure */
    bool is_told, is_heard; /* whether this call's terms have gone, and have come */
    char name[EM_PARTY_NAME_BYTES];
} party_link;

struct em_lane {
    int party, parties;
    em_notice terms; /* of type 0 before the first call */
    em_failure failure;
    void (*on_sleep)(void *argument);
    void *argument;
    uint64_t bytes_of_closed;
    em_keystream *keys;
    party_link links[];
};

/* The first link that has a channel, from `link` on; or NULL. */
static party_link *open_from(em_lane *lane, party_link *link)
{
    for (; link < lane->links + lane->parties; link++)
        if (link->channel)
            return link;
    return NULL;
}

static party_link *first_open(em_lane *lane)
{
    return open_from(lane, lane->links);
}

static bool is_sound(const em_lane *lane)
{
    return lane->failure.error_class == MPI_SUCCESS;
}

static void set_key(em_keystream *keystream, const uint8_t seed[EM_KEY_BYTES])
{
    uint8_t key[EM_KEY_BYTES];
    em_derive_key(key, seed, "party masks", "", 0);
    em_keystream_init(keystream, key);
    em_wipe(key, sizeof key);
}

em_lane *em_lane_new(int party, int parties, const char *own_name)
{
    em_lane *lane = calloc(1, sizeof *lane + (size_t)parties * sizeof(party_link));
    em_keystream *keys = lane ? em_secret_alloc((size_t)parties * sizeof *keys) : NULL;
    if (!keys) {
        free(lane);
        return NULL;
    }
    *lane = (em_lane){party, parties, .keys = keys};
    (void)snprintf(lane->links[party].name, EM_PARTY_NAME_BYTES, "%s", own_name);
    uint8_t seed[EM_KEY_BYTES];
    em_random(seed, sizeof seed);
    set_key(&keys[party], seed);
    em_wipe(seed, sizeof seed);
    return lane;
}

static void close_link(em_lane *lane, party_link *link)
{
    if (link->channel)
        lane->bytes_of_closed += em_channel_bytes_sent(link->channel);
    em_channel_close(link->channel);
    link->channel = NULL;
}

void em_lane_free(em_lane *lane)
{
    if (!lane)
        return;
    for (party_link *link = first_open(lane); link; link = open_from(lane, link + 1))
        close_link(lane, link);
    em_secret_free(lane->keys, (size_t)lane->parties * sizeof *lane->keys);
    free(lane);
}

void em_lane_attach(em_lane *lane, int fd, const em_channel_state *state)
{
    em_failure failure = {.error_class = MPI_ERR_NO_MEM};
    party_link *link = &lane->links[state->party];
    close_link(lane, link);
    memcpy(link->name, state->name, sizeof link->name);
    set_key(&lane->keys[state->party], state->seed);
    link->channel = em_channel_open(fd, state, &failure.reason);
    if (!link->channel || !is_sound(lane))
        em_lane_fail(lane, &failure);
}

void em_lane_on_sleep(em_lane *lane, void (*hook)(void *argument), void *argument)
{
    lane->on_sleep = hook;
    lane->argument = argument;
}

const em_failure *em_lane_failure(const em_lane *lane)
{
    return &lane->failure;
}

const em_keystream *em_lane_key(const em_lane *lane, int party)
{
    return &lane->keys[party];
}

uint64_t em_lane_bytes_sent(const em_lane *lane)
{
    uint64_t bytes = lane->bytes_of_closed;
    for (int party = 0; party < lane->parties; party++)
        if (lane->links[party].channel)
            bytes += em_channel_bytes_sent(lane->links[party].channel);
    return bytes;
}

void em_lane_fail(em_lane *lane, const em_failure *failure)
{
    if (is_sound(lane))
        lane->failure = *failure;
    em_notice notice;
    em_notice_of_failure(&notice, EM_NOTICE_FAILURE, 0, &lane->failure);
    for (party_link *link = first_open(lane); link; link = open_from(lane, link + 1))
        if (!em_channel_queue(link->channel, EM_RECORD_MESSAGE, &notice, sizeof notice))
            close_link(lane, link);
    double deadline = em_now() + FAREWELL_SECONDS;
    for (bool is_waiting = true; is_waiting;) {
        is_waiting = false;
        for (party_link *link = first_open(lane); link; link = open_from(lane, link + 1)) {
            if (em_channel_linger(link->channel) && em_now() < deadline)
                is_waiting = true;
            else
                close_link(lane, link);
        }
        if (is_waiting)
            usleep(FAREWELL_PAUSE_MICROSECONDS);
    }
}

/* Returns -1, as the next two do. */
static int fail_with(em_lane *lane, int error_class, const em_error *reason)
{
    em_lane_fail(lane, &(em_failure){error_class, *reason});
    return -1;
}

static int fail_for_junk(em_lane *lane, const party_link *link)
{
    em_error error;
    em_fail(&error,
            "authentication failed on the link to party '%s': it sent junk that the call does not "
            "allow, or the network changed its data",
            link->name);
    return fail_with(lane, MPI_ERR_OTHER, &error);
}

static int fail_for_notice(em_lane *lane, const party_link *link, const em_notice *notice)
{
    em_failure failure;
    em_notice_explain(notice, link->name, &lane->terms, lane->links[lane->party].name, &failure);
    em_lane_fail(lane, &failure);
    return -1;
}

/* A party that fails says why before it closes, behind whatever data it had sent. */
static void fail_for_lost_link(em_lane *lane, party_link *link, const em_error *reason)
{
    em_notice *notice = malloc(EM_RECORD_MAX_BODY);
    em_record_kind kind;
    size_t size;
    em_error ignored;
    while (notice && is_sound(lane) &&
           em_channel_peek_any(link->channel, &kind, &size, &ignored) > 0 &&
           em_channel_take(link->channel, notice, &ignored) == 0)
        if (kind == EM_RECORD_MESSAGE && size == sizeof *notice &&
            (notice->type == EM_NOTICE_FAILURE ||
             (notice->type == EM_NOTICE_REFUSAL &&
              em_notice_sequence(notice) == em_notice_sequence(&lane->terms))))
            fail_for_notice(lane, link, notice);
    free(notice);
    fail_with(lane, EM_ERR_LINK_LOST, reason);
}

static void flush(em_lane *lane, party_link *link)
{
    em_error error;
    if (link->channel && em_channel_flush(link->channel, &error) < 0)
        fail_for_lost_link(lane, link, &error);
}

static void queue(em_lane *lane, party_link *link, em_record_kind kind, const void *body,
                  size_t size)
{
    if (!link->channel || em_channel_queue(link->channel, kind, body, size))
        return;
    em_error error;
    em_fail(&error, "party '%s' has run out of memory", lane->links[lane->party].name);
    fail_with(lane, MPI_ERR_NO_MEM, &error);
}

static void tell_terms(em_lane *lane, party_link *link)
{
    if (!link->is_told)
        queue(lane, link, EM_RECORD_MESSAGE, &lane->terms, em_notice_size(&lane->terms));
    link->is_told = true;
}

/* Returns the longest queue. */
static size_t flush_all(em_lane *lane)
{
    size_t longest = 0;
    for (party_link *link = first_open(lane); link; link = open_from(lane, link + 1)) {
        tell_terms(lane, link);
        flush(lane, link);
        if (link->channel && em_channel_queued(link->channel) > longest)
            longest = em_channel_queued(link->channel);
    }
    return longest;
}

/* A record that the call does not allow is refused by its header, or a damaged size could make this
 * wait for bytes that never come. `data_size` is 0 where no data may come. */
static int peek(em_lane *lane, party_link *link, size_t data_size, em_record_kind *kind,
                size_t *size)
{
    if (!link->channel)
        return -1;
    em_error error;
    *kind = EM_RECORD_MESSAGE;
    *size = sizeof(em_notice);
    int result = em_channel_peek_any(link->channel, kind, size, &error);
    bool is_allowed = *kind == EM_RECORD_SEGMENT
                          ? *size == data_size && data_size > 0
                          : *size == sizeof(em_notice) || *size == EM_NOTICE_TERMS_BYTES;
    if (!is_allowed)
        return fail_for_junk(lane, link);
    return result < 0 ? fail_with(lane, EM_ERR_LINK_LOST, &error) : result;
}

static int take(em_lane *lane, party_link *link, void *body)
{
    em_error error;
    return em_channel_take(link->channel, body, &error) ? fail_with(lane, MPI_ERR_OTHER, &error)
                                                        : 0;
}

/* Takes the record that has just been peeked at. */
static int take_notice(em_lane *lane, party_link *link, size_t size)
{
    em_notice notice;
    if (take(lane, link, &notice))
        return -1;
    if (size != em_notice_size(&notice) || (link->is_heard && notice.type != EM_NOTICE_FAILURE))
        return fail_for_junk(lane, link);
    /* This party has refused that call too, or it would have failed in it. */
    if (notice.type == EM_NOTICE_REFUSAL &&
        em_notice_sequence(&notice) < em_notice_sequence(&lane->terms))
        return 0;
    if (notice.type != EM_NOTICE_TERMS || memcmp(&notice, &lane->terms, size) != 0)
        return fail_for_notice(lane, link, &notice);
    link->is_heard = true;
    return 0;
}

/* These two return 1 if it has come, 0 if not yet, and -1 if the lane has failed. */
static int hear_terms(em_lane *lane, party_link *link)
{
    while (!link->is_heard) {
        em_record_kind kind;
        size_t size;
        int result = peek(lane, link, 0, &kind, &size);
        if (result <= 0)
            return result;
        if (take_notice(lane, link, size))
            return -1;
    }
    return 1;
}

static int take_data(em_lane *lane, party_link *link, void *data, size_t size)
{
    em_record_kind kind;
    size_t found;
    int result = hear_terms(lane, link);
    if (result <= 0 || (result = peek(lane, link, size, &kind, &found)) <= 0)
        return result;
    if (kind == EM_RECORD_MESSAGE)
        return take_notice(lane, link, found);
    return take(lane, link, data) ? -1 : 1;
}

/* A party that makes another call may never send what this one waits for. So before it sleeps, a
 * lane looks at the terms of all. */
static void idle(em_lane *lane, em_pace *pace, int awaited, bool is_brief)
{
    int milliseconds = em_pace_idle(pace, is_brief);
    if (milliseconds == 0)
        return;
    struct pollfd sockets[EM_PARTIES_MAX];
    nfds_t count = 0;
    for (party_link *link = first_open(lane); link; link = open_from(lane, link + 1)) {
        bool is_awaited = link - lane->links == awaited;
        if (!link->is_heard && hear_terms(lane, link) != 0)
            return;
        short events = (short)((is_awaited || !link->is_heard ? POLLIN : 0) |
                               (em_channel_queued(link->channel) ? POLLOUT : 0));
        if (events)
            sockets[count++] = (struct pollfd){em_channel_descriptor(link->channel), events, 0};
    }
    if (count > 0 && poll(sockets, count, milliseconds) == 0 && lane->on_sleep)
        lane->on_sleep(lane->argument);
}

void em_lane_begin(em_lane *lane, const em_notice *terms)
{
    memcpy(&lane->terms, terms, em_notice_size(terms));
    for (party_link *link = first_open(lane); link; link = open_from(lane, link + 1))
        link->is_told = link->is_heard = false;
}

void em_lane_send(em_lane *lane, int party, const void *data, size_t size)
{
    party_link *link = &lane->links[party];
    tell_terms(lane, link);
    for (size_t done = 0, part = 0; done < size && is_sound(lane); done += part) {
        part = em_min_size(size - done, EM_RECORD_MAX_BODY);
        queue(lane, link, EM_RECORD_SEGMENT, (const uint8_t *)data + done, part);
        if (link->channel && em_channel_queued(link->channel) >= FLUSH_BYTES)
            flush(lane, link);
    }
}

bool em_lane_receive(em_lane *lane, int party, void *data, size_t size)
{
    party_link *link = &lane->links[party];
    em_pace pace = {0};
    for (size_t done = 0; done < size && is_sound(lane);) {
        size_t part = em_min_size(size - done, EM_RECORD_MAX_BODY);
        /* A call's first bytes are unlikely to be here already, so its own go first. */
        if (!link->is_heard)
            flush_all(lane);
        if (take_data(lane, link, (uint8_t *)data + done, part) > 0) {
            done += part;
        } else {
            flush_all(lane);
            idle(lane, &pace, party, size <= BRIEF_BYTES);
        }
    }
    if (!is_sound(lane) && size > 0)
        memset(data, 0, size);
    return is_sound(lane);
}

bool em_lane_drain(em_lane *lane, size_t bytes)
{
    for (em_pace pace = {0}; flush_all(lane) > bytes && is_sound(lane);)
        idle(lane, &pace, NOBODY, false);
    return is_sound(lane);
}

bool em_lane_finish(em_lane *lane)
{
    em_lane_drain(lane, 0);
    em_pace pace = {0};
    for (party_link *link = first_open(lane); link; link = open_from(lane, link + 1))
        while (hear_terms(lane, link) == 0)
            idle(lane, &pace, NOBODY, true);
    return is_sound(lane);
}

void em_lane_refuse(em_lane *lane, uint64_t sequence, const em_failure *refusal)
{
    em_notice notice;
    em_error ignored; /* the next call finds it again */
    em_notice_of_failure(&notice, EM_NOTICE_REFUSAL, sequence, refusal);
    for (party_link *link = first_open(lane); link; link = open_from(lane, link + 1)) {
        queue(lane, link, EM_RECORD_MESSAGE, &notice, sizeof notice);
        if (link->channel && em_channel_flush(link->channel, &ignored) < 0)
            continue;
    }
}

bool em_lane_watch(em_lane *lane)
{
    for (party_link *link = first_open(lane); link; link = open_from(lane, link + 1)) {
        struct pollfd state = {em_channel_descriptor(link->channel), POLLRDHUP, 0};
        if (poll(&state, 1, 0) <= 0)
            continue;
        em_error error;
        em_fail(&error, "party '%s' came, and left again. That party's output says why",
                link->name);
        fail_for_lost_link(lane, link, &error);
    }
    return is_sound(lane);
}
