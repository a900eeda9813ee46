#include "tools/aggregate/server.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "net/aggregation/adder.h"
#include "net/party/door.h"

/* Then the next link has its turn. */
#define FRAMES_PER_TURN 8
#define CALLERS_PER_TURN 4

#define EVENTS_PER_WAIT 64

/* How often every link is asked whether its host lives, and a job may add a line to the log. */
#define ROUND_SECONDS 1

typedef struct {
    em_adder adder;
    const char *name;
    double next_complaint;
} job;

typedef struct rank_link {
    job *job;
    em_channel *channel;
    em_member *member;
    bool is_blocked, is_ready;
    TAILQ_ENTRY(rank_link) in_all, in_ready;
} rank_link;

typedef struct {
    em_door *door;
    int epoll, most_ranks;
    em_channel_state *state; /* of the latest caller */
    TAILQ_HEAD(, rank_link) all, ready;
    size_t ready_count;
    job jobs[EM_PARTIES_MAX];
    uint8_t frame[EM_RECORD_MAX_BODY];
} server;

static void complain(job *about, const char *action, const char *cause)
{
    if (em_now_coarse() < about->next_complaint)
        return;
    about->next_complaint = em_now_coarse() + ROUND_SECONDS;
    (void)fprintf(stderr, "empich aggregate: %s '%s': %s\n", action, about->name, cause);
}

static void set_ready(server *s, rank_link *link, bool is_ready)
{
    if (is_ready && !link->is_ready)
        TAILQ_INSERT_TAIL(&s->ready, link, in_ready);
    if (!is_ready && link->is_ready)
        TAILQ_REMOVE(&s->ready, link, in_ready);
    s->ready_count += (size_t)(is_ready - link->is_ready);
    link->is_ready = is_ready;
}

static void drop(server *s, rank_link *link)
{
    set_ready(s, link, false);
    TAILQ_REMOVE(&s->all, link, in_all);
    if (link->member)
        em_member_leave(link->member);
    em_channel_close(link->channel);
    free(link);
}

/* A link that closes with nothing under way is a rank that has finished. */
static void drop_for_failure(server *s, rank_link *link, const em_error *error, bool is_junk)
{
    if (is_junk || em_member_has_chunks(link->member))
        complain(link->job, "dropped a rank of", error->text);
    drop(s, link);
}

static int watch(const server *s, int operation, rank_link *link)
{
    struct epoll_event event = {link->is_blocked ? EPOLLIN | EPOLLOUT : EPOLLIN, .data.ptr = link};
    return epoll_ctl(s->epoll, operation, em_channel_descriptor(link->channel), &event);
}

static bool fill_channel(rank_link *link)
{
    size_t size;
    const uint8_t *frame;
    while ((frame = em_member_peek(link->member, &size)) &&
           em_channel_has_room(link->channel, size)) {
        em_channel_put(link->channel, frame, size);
        em_member_pop(link->member);
    }
    return frame != NULL;
}

/* Returns false if the link has been dropped. */
static bool send_owed(server *s, rank_link *link)
{
    em_error error;
    int status = 1;
    for (bool has_more = true; has_more && status == 1;) {
        has_more = fill_channel(link);
        status = em_channel_flush(link->channel, &error);
    }
    if (status < 0) {
        drop_for_failure(s, link, &error, false);
        return false;
    }
    if (link->is_blocked != (status == 0)) {
        link->is_blocked = status == 0;
        (void)watch(s, EPOLL_CTL_MOD, link);
    }
    return true;
}

/* A link is read even while it does not read, since its window bounds what that can cost. */
static void receive_frames(server *s, rank_link *link)
{
    em_error error;
    for (int i = 0; i < FRAMES_PER_TURN; i++) {
        size_t size;
        int status = em_channel_peek(link->channel, &size, &error);
        if (status == 0)
            return;
        if (status < 0 || em_channel_take(link->channel, s->frame, &error) != 0 ||
            em_member_take(link->member, s->frame, size, &error) != 0) {
            drop_for_failure(s, link, &error, status > 0);
            return;
        }
    }
    set_ready(s, link, true);
}

static void take_turn(server *s, rank_link *link)
{
    em_adder *adder = &link->job->adder;
    set_ready(s, link, false);
    if (!link->is_blocked || send_owed(s, link))
        receive_frames(s, link);
    for (rank_link *owed; (owed = em_adder_next_owed(adder));) {
        if (!owed->is_blocked)
            send_owed(s, owed);
    }
}

static void admit(server *s, job *owner, int fd)
{
    em_error error = {"the aggregator is out of memory"};
    rank_link *link = calloc(1, sizeof *link);
    if (!link) {
        close(fd);
        complain(owner, "refused a rank of", error.text);
        return;
    }
    TAILQ_INSERT_TAIL(&s->all, link, in_all);
    link->job = owner;
    if ((link->channel = em_channel_open(fd, s->state, &error))) {
        if (owner->adder.members == s->most_ranks)
            em_fail(&error, "it has %d already. Raise --ranks", s->most_ranks);
        else if (watch(s, EPOLL_CTL_ADD, link) == 0)
            link->member = em_adder_join(&owner->adder, link);
        uint8_t welcome[EM_WELCOME_BYTES] = {EM_WELCOME, EM_AGGREGATION_VERSION, !!link->member};
        em_channel_put(link->channel, welcome, sizeof welcome);
        /* A new socket has room for it. */
        if (em_channel_flush(link->channel, &error) == 1 && link->member)
            return;
    }
    complain(owner, "refused a rank of", error.text);
    drop(s, link);
}

static void answer_door(server *s)
{
    for (int i = 0; i < CALLERS_PER_TURN; i++) {
        em_error error;
        int fd;
        em_caller caller = em_door_next(s->door, &fd, s->state, &error);
        if (caller == EM_CALLER_NONE)
            return;
        if (caller == EM_CALLER_ADMITTED)
            admit(s, &s->jobs[s->state->party], fd);
        else
            complain(&s->jobs[s->state->party], "refused a caller that gave the name", error.text);
        em_wipe(s->state, sizeof *s->state);
    }
}

static void await_events(server *s)
{
    struct epoll_event events[EVENTS_PER_WAIT];
    int count =
        epoll_wait(s->epoll, events, EVENTS_PER_WAIT, s->ready_count ? 0 : 1000 * ROUND_SECONDS);
    for (int i = 0; i < count; i++) {
        if (events[i].data.ptr)
            set_ready(s, events[i].data.ptr, true);
        else
            answer_door(s);
    }
}

_Noreturn static void run(server *s)
{
    for (double next_round = 0;;) {
        await_events(s);
        if (em_now_coarse() >= next_round) {
            next_round = em_now_coarse() + ROUND_SECONDS;
            for (rank_link *link = TAILQ_FIRST(&s->all); link; link = TAILQ_NEXT(link, in_all))
                set_ready(s, link, true);
        }
        for (size_t turns = s->ready_count; turns > 0 && !TAILQ_EMPTY(&s->ready); turns--)
            take_turn(s, TAILQ_FIRST(&s->ready));
    }
}

void em_serve(const em_membership *own, int most_ranks, em_error *error)
{
    static server s;
    s.most_ranks = most_ranks;
    TAILQ_INIT(&s.all);
    TAILQ_INIT(&s.ready);
    for (int i = 0; i < own->roster->size; i++) {
        em_adder_init(&s.jobs[i].adder);
        s.jobs[i].name = own->roster->parties[i].name;
    }
    if (!(s.door = em_door_open(own, error)))
        return;
    if (!(s.state = em_secret_alloc(sizeof *s.state)) ||
        (s.epoll = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        epoll_ctl(s.epoll, EPOLL_CTL_ADD, em_door_descriptor(s.door),
                  &(struct epoll_event){.events = EPOLLIN}) != 0) {
        em_fail(error, "cannot wait for callers: %s", strerror(errno));
        return;
    }
    const em_party *self = &own->roster->parties[own->party];
    printf("%s is listening on port %d, for up to %d ranks under each other name on the roster\n",
           self->name, self->port, most_ranks);
    (void)fflush(stdout);
    run(&s);
}
