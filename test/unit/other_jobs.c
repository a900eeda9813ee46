/* Three jobs of one rank live in this process. Who may dial whom, and that no message is lost or
 * passed while a connection closes. */
#include "net/other_jobs.h"

#include "../support/net_pair.h"

enum { A, B, STRANGER, JOBS };

/* Each job knows job j by the number j + 1. */
typedef struct {
    em_net *net;
    uint8_t key[EM_KEY_BYTES];
    em_job_identity identity;
    char entry[EM_ENTRY_MAX_BYTES];
    size_t entry_size;
    int sent, heard;
} job;

static job jobs[JOBS];

static void hear(void *context, em_peer_id from, int handler, void *header, void *payload,
                 size_t size)
{
    (void)payload, (void)size;
    job *own = context;
    CHECK(from.job == handler + 1 && handler != STRANGER && *(int *)header == own->heard++);
}

static void note_sent(void *context, const em_message *message)
{
    (void)context, (void)message;
}

static void locate_self(void *context, em_peer_id peer, em_location *location)
{
    (void)peer;
    em_location_read(location, ((job *)context)->entry, ((job *)context)->entry_size);
}

static void start_jobs(const em_wire_type *wire_type)
{
    em_net_config config = pair_config(wire_type);
    config.job.size = 1;
    config.rank = 0;
    config.callbacks.deliver = hear;
    config.callbacks.sent = note_sent;
    config.callbacks.locate = locate_self;
    config.wire_options.interface = wire_type == &em_wire_tcp ? "lo" : "";
    for (job *own = jobs; own < jobs + JOBS; own++) {
        em_address address;
        em_error error;
        *own = (job){.identity = {.key = own->key, .size = 1}};
        em_random(own->key, sizeof own->key);
        em_random(own->identity.tag, sizeof own->identity.tag);
        config.context = own;
        CHECK((own->net = em_net_start(&config, &address, &error)));
        CHECK(em_net_open_to_other_jobs(own->net, &own->identity, &address, &error) == 0);
        own->entry_size = em_location_write(own->entry, &address);
    }
}

static em_peer_id id_of(int which)
{
    return (em_peer_id){which + 1, 0};
}

static void introduce(int to, int which)
{
    em_net_introduce(jobs[to].net, id_of(which), jobs[which].entry, jobs[which].entry_size);
}

static void add(int to, int which, em_job_identity identity)
{
    em_net_add_job(jobs[to].net, which + 1, &identity);
    introduce(to, which);
}

static void poll_all(void)
{
    for (int i = 0; i < JOBS; i++)
        em_net_progress(jobs[i].net);
}

static void tell(int from, int to)
{
    int number = jobs[from].sent++;
    em_net_send(jobs[from].net, id_of(to),
                &(em_message){.handler = from, .header = &number, .header_size = sizeof number});
}

static void deliver_all(void)
{
    while (jobs[A].heard < jobs[B].sent || jobs[B].heard < jobs[A].sent)
        poll_all();
}

static bool are_in_touch(void)
{
    return em_net_is_in_touch(jobs[A].net, B + 1) || em_net_is_in_touch(jobs[B].net, A + 1);
}

static bool can_dial(int from, int to)
{
    em_error error;
    int state;
    while ((state = em_net_probe(jobs[from].net, id_of(to), &error)) == 0)
        poll_all();
    return state > 0;
}

/* It takes both the listener's key and an introduction at the listener. */
static void test_who_may_dial(void)
{
    add(STRANGER, A, jobs[A].identity);
    CHECK(!can_dial(STRANGER, A));
    em_job_identity wrong = jobs[B].identity;
    wrong.key = jobs[STRANGER].key;
    add(STRANGER, B, wrong);
    add(B, STRANGER, jobs[STRANGER].identity);
    CHECK(!can_dial(STRANGER, B));
    add(A, STRANGER, jobs[STRANGER].identity);
    CHECK(can_dial(STRANGER, A));
}

/* Either or both leave, are introduced again after some polls, and send at once. */
static void test_messages_while_parting(void)
{
    add(A, B, jobs[B].identity);
    add(B, A, jobs[A].identity);
    for (int round = 0; round < 24; round++) {
        tell(A, B);
        tell(B, A);
        deliver_all();
        for (int side = A; side <= B; side++) {
            if (round % 3 != side)
                em_net_leave_job(jobs[side].net, !side + 1, false);
        }
        for (int poll = 0; poll < round / 3; poll++)
            em_net_progress(jobs[poll % 2].net);
        introduce(A, B);
        introduce(B, A);
    }
    CHECK(em_net_count(jobs[B].net).connections >= 24);
}

static void test_a_rank_that_ends_gets_nothing(void)
{
    tell(A, B);
    deliver_all();
    em_net_leave_job(jobs[A].net, B + 1, true);
    while (are_in_touch())
        poll_all();
    em_net_forget_job(jobs[A].net, B + 1);
    tell(B, A);
    CHECK(!em_net_is_sending(jobs[B].net) && !are_in_touch());
}

/* Stopping one network waits for the others, so they end with the process. */
int main(void)
{
    alarm(PAIR_SECONDS);
    CHECK(setenv("UCX_TLS", "tcp", 1) == 0 && setenv("UCX_NET_DEVICES", "lo", 1) == 0);
    for (size_t i = 0; i < WIRE_COUNT; i++) {
        start_jobs(wires[i]);
        if (wires[i] == &em_wire_tcp)
            test_who_may_dial();
        test_messages_while_parting();
        test_a_rank_that_ends_gets_nothing();
    }
    _exit(0);
}
