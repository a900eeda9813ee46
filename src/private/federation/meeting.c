#include "private/federation/meeting.h"

#include <math.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "net/party/dial.h"
#include "net/party/door.h"
#include "private/federation/lane.h"

/* The lobby's channels have the label 0, and a lane's its number and one. */
#define LOBBY 0

/* With more, the gateway would near the usual limit on descriptors. */
#define CONNECTIONS_MAX 512

/* After a failure, parties that start a little later still get to hear of it. */
#define LINGER_SECONDS 5.0

/* Anyone can claim to be a party, so after a wrong key the true one has time to come. */
#define DOUBT_SECONDS 10.0

#define QUIET_SECONDS 30.0
#define POLL_MILLISECONDS 10

typedef struct {
    em_party_dial *dial;
    bool is_settled; /* in the lobby: it has come, or is known to be at fault */
    double doubt_ends;
} guest;

typedef struct {
    em_meeting *meeting;
    const em_membership *own;
    em_lane *lobby;
    em_door *door;
    double started, seconds, deadline;
    bool has_spoken;
    guest guests[EM_PARTIES_MAX];
    em_error obstacles[EM_PARTIES_MAX]; /* why each has not come */
    em_connection arrival;
} gateway;

static bool is_sound(const gateway *self)
{
    return em_lane_failure(self->lobby)->error_class == MPI_SUCCESS;
}

static void fail(gateway *self, const em_error *reason)
{
    em_lane_fail(self->lobby, &(em_failure){MPI_ERR_OTHER, *reason});
}

/* Of two parties with addresses, the later in the roster dials. */
static bool dials(const em_roster *roster, int from, int to)
{
    return roster->parties[to].port && (from > to || !roster->parties[from].port);
}

static em_connection *slot_of(const gateway *self, uint32_t label, int party)
{
    return &self->meeting->connections[(label - 1) * self->meeting->parties + party];
}

static bool is_missing(const gateway *self, uint32_t label, int party)
{
    return party != self->own->party &&
           (label == LOBBY ? !self->guests[party].is_settled : slot_of(self, label, party)->fd < 0);
}

static void keep_arrival(gateway *self)
{
    const em_channel_state *state = &self->arrival.state;
    if (state->lane > (uint32_t)self->meeting->lanes ||
        !is_missing(self, state->lane, state->party)) {
        close(self->arrival.fd);
    } else if (state->lane == LOBBY) {
        self->guests[state->party].is_settled = true;
        em_lane_attach(self->lobby, self->arrival.fd, state);
    } else {
        *slot_of(self, state->lane, state->party) = self->arrival;
    }
}

static void blame(gateway *self, int party, const em_error *reason)
{
    em_error error;
    em_fail(&error, "party '%s' cannot join: %.900s", self->own->identity->name, reason->text);
    self->guests[party].is_settled = true;
    fail(self, &error);
}

static void serve_door(gateway *self)
{
    em_error error;
    em_channel_state *state = &self->arrival.state;
    em_caller caller = em_door_next(self->door, &self->arrival.fd, state, &error);
    if (caller == EM_CALLER_ADMITTED)
        keep_arrival(self);
    if (caller <= EM_CALLER_ADMITTED || !is_missing(self, LOBBY, state->party))
        return;
    guest *suspect = &self->guests[state->party];
    if (caller == EM_CALLER_OTHER_ROSTER || !is_sound(self)) {
        blame(self, state->party, &error);
    } else if (!suspect->dial && suspect->doubt_ends == 0) {
        suspect->doubt_ends = em_now() + DOUBT_SECONDS;
        self->obstacles[state->party] = error;
    }
}

static void end_dial(guest *other)
{
    em_party_dial_end(other->dial);
    other->dial = NULL;
}

static void pursue(gateway *self, uint32_t label, int party)
{
    guest *other = &self->guests[party];
    em_error *obstacle = &self->obstacles[party];
    if (label == LOBBY && other->doubt_ends > 0 &&
        (em_now() > other->doubt_ends || !is_sound(self)))
        blame(self, party, obstacle);
    if (!dials(self->own->roster, self->own->party, party))
        return;
    if (!other->dial && !(other->dial = em_party_dial_start(self->own, party, label))) {
        blame(self, party, &(em_error){"out of memory"});
        return;
    }
    int result =
        em_party_dial_advance(other->dial, &self->arrival.fd, &self->arrival.state, obstacle);
    if (result != 0)
        end_dial(other);
    if (result > 0)
        keep_arrival(self);
    else if (result < 0)
        blame(self, party, obstacle);
}

/* Names those that are missing, and says what is known of the first. Returns how many there are. */
static int describe_missing(const gateway *self, uint32_t label, em_error *text)
{
    enum { NAMES_SHOWN = 3 };
    const em_party *parties = self->own->roster->parties;
    char names[NAMES_SHOWN * (EM_PARTY_NAME_BYTES + 4) + 32] = "";
    int missing = 0, first = 0, length = 0;
    for (int party = 0; party < self->meeting->parties; party++) {
        if (!is_missing(self, label, party) || missing++ >= NAMES_SHOWN)
            continue;
        first = missing == 1 ? party : first;
        length += sprintf(names + length, "%s'%s'", length ? ", " : "", parties[party].name);
    }
    if (missing > NAMES_SHOWN)
        (void)sprintf(names + length, " and %d more", missing - NAMES_SHOWN);
    const char *obstacle = self->obstacles[first].text;
    em_fail(text, "party '%s' has waited %.0f seconds for %s %s: %s",
            parties[self->own->party].name, em_now() - self->started,
            missing > 1 ? "parties" : "party", names, obstacle[0] ? obstacle : "no call has come");
    return missing;
}

static void mind_the_time(gateway *self, uint32_t label)
{
    double now = em_now();
    em_error missing, error;
    if (!is_sound(self)) {
        self->deadline = label == LOBBY ? fmin(self->deadline, now + LINGER_SECONDS) : 0;
    } else if (now > self->deadline && describe_missing(self, label, &missing)) {
        em_fail(&error,
                "%.900s. Start every party, check the roster's addresses and the firewalls, or "
                "raise the info key timeout",
                missing.text);
        fail(self, &error);
    } else if (!self->has_spoken && now > self->started + QUIET_SECONDS &&
               describe_missing(self, label, &missing)) {
        self->has_spoken = true;
        fprintf(stderr, "libempich: %s. It gives up after %g seconds.\n", missing.text,
                self->seconds);
    }
}

/* Makes every party's channel with this label, or fails the lobby. */
static void gather(gateway *self, uint32_t label)
{
    for (bool is_waiting = true; is_waiting && (is_sound(self) || em_now() < self->deadline);) {
        struct pollfd sockets[EM_PARTIES_MAX + 1];
        nfds_t count = 0;
        if (self->door) {
            serve_door(self);
            sockets[count++] = (struct pollfd){em_door_descriptor(self->door), POLLIN, 0};
        }
        is_waiting = false;
        for (int party = 0; party < self->meeting->parties; party++) {
            if (is_missing(self, label, party))
                pursue(self, label, party);
            if (self->guests[party].dial && is_missing(self, label, party))
                sockets[count++] = em_party_dial_awaits(self->guests[party].dial);
            is_waiting |= is_missing(self, label, party);
        }
        em_lane_watch(self->lobby);
        mind_the_time(self, label);
        if (is_waiting)
            (void)poll(sockets, count, POLL_MILLISECONDS);
    }
    for (int party = 0; party < self->meeting->parties; party++)
        end_dial(&self->guests[party]);
}

/* The terms hold what is known of the offers, so no party can make different ones to others. */
static void begin_in_lobby(gateway *self, uint64_t sequence)
{
    const em_meeting *meeting = self->meeting;
    em_terms terms = {"EMPICH_Federation_join", .count = (uint64_t)meeting->lanes};
    uint8_t ranks[4 * EM_PARTIES_MAX], hash[EM_HASH_BYTES];
    for (int party = 0; party < meeting->parties; party++)
        em_store_le(ranks + 4 * party, (uint64_t)meeting->ranks_of[party], 4);
    em_hash(hash, ranks, 4 * (size_t)meeting->parties, "", 0);
    memcpy(terms.digest, hash, sizeof terms.digest);
    em_notice notice;
    em_notice_of_terms(&notice, sequence, &terms);
    em_lane_begin(self->lobby, &notice);
}

/* Returns the fewest lanes that any party offers. */
static int exchange_offers(gateway *self, int ranks, int lanes)
{
    uint8_t own[8], offer[sizeof own];
    em_store_le(own, (uint64_t)ranks, 4);
    em_store_le(own + 4, (uint64_t)lanes, 4);
    begin_in_lobby(self, 1);
    for (int party = 0; party < self->meeting->parties; party++)
        if (party != self->own->party)
            em_lane_send(self->lobby, party, own, sizeof own);
    for (int party = 0; party < self->meeting->parties; party++) {
        memcpy(offer, own, sizeof own);
        if (party != self->own->party && !em_lane_receive(self->lobby, party, offer, sizeof offer))
            return 0;
        uint64_t its_ranks = em_load_le(offer, 4), its_lanes = em_load_le(offer + 4, 4);
        if (its_ranks > EM_PARTY_RANKS_MAX || its_lanes < 1 || its_lanes > its_ranks) {
            em_error error;
            em_fail(&error, "party '%s' sent junk: an impossible number of ranks or lanes",
                    self->own->roster->parties[party].name);
            fail(self, &error);
            return 0;
        }
        self->meeting->ranks_of[party] = (int)its_ranks;
        lanes = (int)em_min_size((size_t)lanes, its_lanes);
    }
    return em_lane_finish(self->lobby) ? lanes : 0;
}

static size_t bytes_of_connections(const em_meeting *meeting)
{
    return (size_t)meeting->lanes * (size_t)meeting->parties * sizeof(em_connection);
}

static void connect_lanes(gateway *self, int lanes)
{
    em_meeting *meeting = self->meeting;
    meeting->lanes = lanes;
    meeting->connections = em_secret_alloc(bytes_of_connections(meeting));
    if (!meeting->connections) {
        fail(self, &(em_error){"a party has run out of memory"});
        return;
    }
    for (int i = 0; i < lanes * meeting->parties; i++)
        meeting->connections[i].fd = -1;
    memset(self->obstacles, 0, sizeof self->obstacles);
    self->deadline = em_now() + fmax(self->seconds, self->own->timeout_seconds);
    for (int lane = 0; lane < lanes && is_sound(self); lane++)
        gather(self, (uint32_t)lane + 1);

    /* A party that joins again at once must not find this door. */
    em_door_close(self->door);
    self->door = NULL;
    begin_in_lobby(self, 2);
    em_lane_finish(self->lobby);
}

static int check_addresses(const em_roster *roster, em_error *error)
{
    const em_party *first = NULL;
    for (const em_party *party = roster->parties; party < roster->parties + roster->size; party++) {
        if (!party->port && first)
            return em_fail(error,
                           "parties '%s' and '%s' cannot reach each other, as neither has an "
                           "address in the roster. Add HOST:PORT to the line of one",
                           first->name, party->name);
        first = party->port ? first : party;
    }
    return 0;
}

static void hold_meeting(gateway *self, int ranks, int lanes)
{
    const em_roster *roster = self->own->roster;
    em_error error;
    if (check_addresses(roster, &error) || (roster->parties[self->own->party].port &&
                                            !(self->door = em_door_open(self->own, &error)))) {
        fail(self, &error);
        return;
    }
    gather(self, LOBBY);
    lanes =
        (int)em_min_size(em_min_size((size_t)lanes, (size_t)ranks), CONNECTIONS_MAX / roster->size);
    if (is_sound(self) && (lanes = exchange_offers(self, ranks, lanes)) > 0)
        connect_lanes(self, lanes);
}

void em_meet(em_meeting *meeting, const em_membership *own, int ranks, int lanes, double seconds,
             em_failure *failure)
{
    *meeting = (em_meeting){.parties = own->roster->size};
    *failure = (em_failure){MPI_ERR_NO_MEM, {"out of memory"}};
    gateway *self = em_secret_alloc(sizeof *self);
    em_lane *lobby = em_lane_new(own->party, meeting->parties, own->identity->name);
    if (self && lobby) {
        self->meeting = meeting;
        self->own = own;
        self->lobby = lobby;
        self->started = em_now();
        self->seconds = seconds;
        self->deadline = self->started + seconds;
        hold_meeting(self, ranks, lanes);
        *failure = *em_lane_failure(lobby);
        em_door_close(self->door);
    }
    em_lane_free(lobby);
    em_secret_free(self, sizeof *self);
}

void em_meeting_end(em_meeting *meeting)
{
    for (int i = 0; meeting->connections && i < meeting->lanes * meeting->parties; i++)
        if (meeting->connections[i].fd >= 0)
            close(meeting->connections[i].fd);
    em_secret_free(meeting->connections, bytes_of_connections(meeting));
    meeting->connections = NULL;
}
