/* Channels between parties on the loopback interface: who gets one, and what arrives over it. */
#include <arpa/inet.h>
#include <string.h>
#include <unistd.h>

#include "../support/check.h"
#include "net/party/dial.h"
#include "net/party/door.h"
#include "net/party/greeting.h"

typedef struct {
    em_identity identity;
    em_roster roster;
    em_membership own;
} member;

typedef struct {
    int dialled; /* what em_party_dial_advance returned last */
    em_caller caller;
    int fd[2]; /* the dialler's, then the door's */
    em_channel_state state[2];
    em_error error[2];
} meeting;

static struct sockaddr_in address;
static member ann, bob;

/* The bound socket stays, so that no other process is given the port. It does not listen. */
static void reserve_port(void)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;
    address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    CHECK(bind(fd, (struct sockaddr *)&address, sizeof address) == 0);
    CHECK(getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    CHECK(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0);
}

/* `parties` has a letter for each one's name, followed by one for its key. 'b' listens. */
static void enrol(member *one, const char *self, const char *parties)
{
    char text[1024];
    em_error error;
    FILE *stream = fmemopen(text, sizeof text, "w");
    for (const char *at = parties; *at; at += 2) {
        em_party party = {
            {at[0]}, .host = "127.0.0.1", .port = *at == 'b' ? ntohs(address.sin_port) : 0};
        em_public_key(party.public_key, (uint8_t[EM_KEY_BYTES]){0, (uint8_t)at[1]});
        em_party_print(&party, stream);
    }
    CHECK(fclose(stream) == 0 && em_roster_parse(&one->roster, text, &error) == 0);
    one->identity = (em_identity){{self[0]}, {0, (uint8_t)self[1]}};
    int party = em_identity_find(&one->identity, &one->roster, &error);
    CHECK(party >= 0);
    one->own = (em_membership){&one->roster, &one->identity, party, EM_PURPOSE_FEDERATION, 60};
}

static meeting meet_at(em_door *door)
{
    meeting met = {0};
    em_party_dial *dial = em_party_dial_start(&ann.own, em_roster_find(&ann.roster, "b"), 7);
    for (bool is_busy = true; is_busy;) {
        if (met.dialled == 0)
            met.dialled = em_party_dial_advance(dial, &met.fd[0], &met.state[0], &met.error[0]);
        struct pollfd knocks = {em_door_descriptor(door), POLLIN, 0};
        is_busy = poll(&knocks, 1, met.dialled && !met.caller ? 200 : 1) > 0 || met.dialled == 0;
        if (met.caller == EM_CALLER_NONE)
            met.caller = em_door_next(door, &met.fd[1], &met.state[1], &met.error[1]);
        else if (met.dialled)
            break;
    }
    em_party_dial_end(dial);
    return met;
}

static meeting meet(void)
{
    em_error error;
    em_door *door = em_door_open(&bob.own, &error);
    CHECK(door);
    meeting met = meet_at(door);
    em_door_close(door);
    return met;
}

static void enrol_both(void)
{
    enrol(&ann, "a1", "a1b2c3");
    enrol(&bob, "b2", "c3b2a1");
}

static void open_both(em_channel *ends[2], uint8_t seed[EM_KEY_BYTES])
{
    meeting met = meet();
    CHECK(met.dialled == 1 && met.caller == EM_CALLER_ADMITTED);
    CHECK(met.state[0].party == 1 && met.state[1].party == 0 && met.state[1].lane == 7);
    CHECK(memcmp(met.state[0].seed, met.state[1].seed, EM_KEY_BYTES) == 0);
    CHECK(memcmp(met.state[0].seed, seed, EM_KEY_BYTES) != 0);
    memcpy(seed, met.state[0].seed, EM_KEY_BYTES);
    for (int i = 0; i < 2; i++)
        CHECK((ends[i] = em_channel_open(met.fd[i], &met.state[i], &met.error[i])));
}

static size_t size_of(unsigned record)
{
    return record % 5 == 0 ? EM_RECORD_MAX_BODY
                           : (size_t)record * record * 7 % (record % 2 ? 300 : 40000);
}

static void test_records_arrive_in_order_while_both_ends_send(void)
{
    enum { RECORDS = 300 };
    static uint8_t body[EM_RECORD_MAX_BODY], expected[EM_RECORD_MAX_BODY];
    uint8_t seed[EM_KEY_BYTES] = {0};
    em_channel *ends[2];
    em_error error;
    enrol_both();
    open_both(ends, seed);
    unsigned put[2] = {0}, taken[2] = {0};
    for (int i = 0; taken[0] < RECORDS || taken[1] < RECORDS; i = !i) {
        for (; put[i] < RECORDS && em_channel_has_room(ends[i], size_of(put[i])); put[i]++)
            em_channel_put(ends[i], memset(body, (int)put[i], size_of(put[i])), size_of(put[i]));
        size_t size = 0;
        int arrived = em_channel_peek(ends[i], &size, &error);
        CHECK(em_channel_flush(ends[i], &error) >= 0 && arrived >= 0);
        if (!arrived)
            continue;
        CHECK(size == size_of(taken[i]) && em_channel_take(ends[i], body, &error) == 0);
        CHECK(memcmp(body, memset(expected, (int)taken[i]++, size), size) == 0);
    }
    CHECK(em_channel_bytes_sent(ends[0]) == em_channel_bytes_received(ends[1]));
    em_channel_close(ends[0]);
    size_t size = 0;
    while (em_channel_peek(ends[1], &size, &error) == 0)
        continue;
    CHECK(strstr(error.text, "party 'a' was lost"));
    em_channel_close(ends[1]);
}

static void test_junk_is_refused(void)
{
    static const uint8_t junk[][40] = {{20}, {0, 0, 0, 1}, {20, 0, 0, 128}};
    uint8_t seed[EM_KEY_BYTES] = {0}, body[20];
    enrol_both();
    for (size_t i = 0; i < sizeof junk / sizeof *junk; i++) {
        em_channel *ends[2];
        em_error error;
        open_both(ends, seed);
        CHECK(write(em_channel_descriptor(ends[0]), junk[i], sizeof *junk) == sizeof *junk);
        size_t size = 0;
        int arrived = 0;
        while (arrived == 0)
            arrived = em_channel_peek(ends[1], &size, &error);
        CHECK(arrived < 0 || em_channel_take(ends[1], body, &error) < 0);
        CHECK(strstr(error.text, "authentication failed on the link to party 'a'"));
        em_channel_close(ends[0]);
        em_channel_close(ends[1]);
    }
}

static void test_each_refusal_names_the_party_and_the_cause(void)
{
    static const struct {
        const char *dialler, *roster, *diallers_error;
        em_caller caller;
        const char *doors_error;
    } cases[] = {
        {"a1", "a1b2", "'b' has a roster that differs", EM_CALLER_OTHER_ROSTER, "'a' has a roster"},
        {"a1", "a1b2c4", "'b' has a roster that differs", EM_CALLER_OTHER_ROSTER,
         "'a' has a roster"},
        {"a9", "a9b2c3", "'b' says that we have the wrong key", EM_CALLER_DOUBTFUL,
         "'a' called with the wrong key"},
        {"a1", "a1b9c3", "'b' has the wrong key", EM_CALLER_DOUBTFUL, "'a' expects the wrong key"},
        {"d4", "d4b2c3", "does not list us", EM_CALLER_NONE, ""},
        {"a8", "a8b9", "'b' has the wrong key", EM_CALLER_NONE, ""},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        enrol_both();
        enrol(&ann, cases[i].dialler, cases[i].roster);
        meeting met = meet();
        CHECK(met.dialled < 0 && strstr(met.error[0].text, cases[i].diallers_error));
        CHECK(met.caller == cases[i].caller && strstr(met.error[1].text, cases[i].doors_error));
    }
    enrol_both();
    ann.own.purpose = EM_PURPOSE_AGGREGATOR;
    CHECK(strstr(meet().error[0].text, "another release or service"));

    enrol_both();
    ann.identity.private_key[1] =
        '9'; /* it knows the roster, and claims a line that is not its own */
    meeting met = meet();
    CHECK(met.dialled < 0 && met.caller == EM_CALLER_DOUBTFUL);
    CHECK(strstr(met.error[1].text, "'a' failed authentication"));
}

/* Flips bit `bit` of the three messages laid end to end. Returns whether both ends succeed. */
static bool greets_despite(size_t bit)
{
    static em_greeting dialler, door;
    struct {
        em_knock knock;
        em_reply reply;
        em_confirmation confirmation;
    } sent;
    uint8_t spare = 0, *byte = bit / 8 < sizeof sent ? (uint8_t *)&sent + bit / 8 : &spare;
    em_error error;
    em_greeting_knock(&dialler, &ann.own, 1, 0, &sent.knock);
    if (byte < (uint8_t *)&sent.reply && byte != &spare)
        *byte ^= 1 << bit % 8;
    if (em_greeting_reply(&door, &bob.own, &sent.knock, &sent.reply, &error))
        return false;
    if (byte >= (uint8_t *)&sent.reply && byte < (uint8_t *)&sent.confirmation)
        *byte ^= 1 << bit % 8;
    if (em_greeting_confirm(&dialler, &sent.reply, &sent.confirmation, &error))
        return false;
    if (byte >= (uint8_t *)&sent.confirmation)
        *byte ^= 1 << bit % 8;
    return em_greeting_admit(&door, &sent.confirmation, &error) == EM_GREETING_OK;
}

static void test_a_changed_greeting_fails(void)
{
    enrol_both();
    size_t size = sizeof(em_knock) + sizeof(em_reply) + sizeof(em_confirmation);
    CHECK(greets_despite(8 * size));
    for (size_t at = 0; at < size; at++) {
        /* The name only helps to word an error. */
        bool is_name = at - offsetof(em_knock, dialler_name) < EM_HINT_BYTES;
        CHECK(greets_despite(8 * at + at % 8) == is_name);
    }
}

static void test_strangers_keep_nobody_out(void)
{
    enum { STRANGERS = 300 };
    em_error error;
    int strangers[STRANGERS];
    enrol_both();
    em_door *door = em_door_open(&bob.own, &error);
    CHECK(door && !em_door_open(&bob.own, &error) && strstr(error.text, "'b' cannot listen"));
    for (int i = 0; i < STRANGERS; i++) {
        static const uint8_t junk[STRANGERS];
        meeting met;
        strangers[i] = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(connect(strangers[i], (struct sockaddr *)&address, sizeof address) == 0);
        CHECK(write(strangers[i], junk, (size_t)i) == i);
        CHECK(em_door_next(door, met.fd, met.state, met.error) == EM_CALLER_NONE);
    }
    CHECK(meet_at(door).caller == EM_CALLER_ADMITTED);
    em_door_close(door);
    for (int i = 0; i < STRANGERS; i++)
        close(strangers[i]);
}

static void test_an_absent_party_is_named_and_awaited(void)
{
    meeting met = {0};
    enrol_both();
    em_party_dial *dial = em_party_dial_start(&ann.own, 1, 0);
    while (!strstr(met.error[0].text, "refused"))
        CHECK(em_party_dial_advance(dial, met.fd, met.state, met.error) == 0);
    CHECK(strstr(met.error[0].text, "party 'b' does not answer at host 127.0.0.1"));
    em_door *door = em_door_open(&bob.own, met.error);
    while ((met.dialled = em_party_dial_advance(dial, met.fd, met.state, met.error)) == 0)
        em_door_next(door, met.fd + 1, met.state + 1, met.error + 1);
    CHECK(met.dialled == 1);
    em_party_dial_end(dial);
    em_door_close(door);
}

int main(void)
{
    reserve_port();
    test_records_arrive_in_order_while_both_ends_send();
    test_junk_is_refused();
    test_each_refusal_names_the_party_and_the_cause();
    test_a_changed_greeting_fails();
    test_strangers_keep_nobody_out();
    test_an_absent_party_is_named_and_awaited();
    return 0;
}
