/* A step of point-to-point messages, in every mode of sending and receiving.
 *
 * All ranks know the whole list of messages, and walk it in order, so blocking calls cannot
 * deadlock. The first messages are awaited before any is sent, and the last are received after all
 * are sent. A wildcard is used only where the rules of matching leave it one message to match. */
#include <stdio.h>

#include "buffer.h"
#include "communicator.h"

enum { MOST_MESSAGES = 24, TAGS_PER_SENDER = 3 };
enum timing { EARLY, IN_TURN, LATE };
enum mode { STANDARD, SYNCHRONOUS, BUFFERED, READY };

struct message {
    int from, to, tag;
    enum timing timing;
    const struct unit *unit;
    long units;
    struct buffer send, receive;
    bool received;
};

struct exchange {
    const struct communicator *comm;
    struct dice own;
    int count;
    struct message messages[MOST_MESSAGES];
    MPI_Request requests[2 * MOST_MESSAGES]; /* the receives, and then the sends */
    MPI_Status statuses[2 * MOST_MESSAGES];
};

static int rank_for(const struct exchange *x, int id)
{
    return rank_of(id, x->comm->peers, x->comm->peer_ids);
}

static long bytes_of(const struct message *m)
{
    return m->units * unit_size(m->unit);
}

static void plan(struct exchange *x, struct dice *shared)
{
    const struct communicator *comm = x->comm;
    x->count = 1 + roll(shared, MOST_MESSAGES);
    int early = roll(shared, x->count + 1), late = early + roll(shared, x->count - early + 1);
    for (int i = 0; i < x->count; i++) {
        struct message *m = &x->messages[i];
        m->from = i && one_in(shared, 2) ? m[-1].from : roll_id(shared, comm);
        do
            m->to = i && one_in(shared, 2) ? m[-1].to : roll_id(shared, comm);
        while (comm->inter && (rank_for(x, m->from) < 0) == (rank_for(x, m->to) < 0));
        m->tag = m->from * TAGS_PER_SENDER + roll(shared, TAGS_PER_SENDER);
        m->timing = i < early ? EARLY : i < late ? IN_TURN : LATE;
        m->unit = roll_unit(shared, ANY_FAMILY);
        m->units = roll_units(shared, m->unit, one_in(shared, 4) ? 1 : x->count);
        if (m->from == comm->id || m->to == comm->id)
            describe("message %d from %d to %d", i, m->from, m->to);
        if (m->from == comm->id)
            m->send = roll_buffer(&x->own, m->unit, REGULAR, 1, &m->units);
        long room = m->units + (one_in(&x->own, 3) ? roll(&x->own, 20) : 0);
        if (m->to == comm->id)
            m->receive = roll_buffer(&x->own, m->unit, REGULAR, 1, &room);
    }
}

static void start_send(struct exchange *x, struct message *m)
{
    typedef int blocking(const void *, int, MPI_Datatype, int, int, MPI_Comm);
    typedef int nonblocking(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
    static blocking *const sends[] = {MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend};
    static nonblocking *const starts[] = {MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend};
    static nonblocking *const inits[] = {MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init,
                                         MPI_Rsend_init};
    MPI_Request *request = &x->requests[x->count + (m - x->messages)];
    enum mode mode = roll(&x->own, m->timing == EARLY ? READY + 1 : READY);
    bool may_block =
        mode == BUFFERED || m->timing == EARLY || (m->timing == IN_TURN && m->from != m->to);
#define ARGUMENTS                                                                                  \
    m->send.base, m->send.count, m->send.type, rank_for(x, m->to), m->tag, x->comm->handle
    if (*request == MPI_REQUEST_NULL && one_in(&x->own, 4))
        inits[mode](ARGUMENTS, request);
    if (*request != MPI_REQUEST_NULL)
        MPI_Start(request);
    else if (may_block && one_in(&x->own, 2))
        sends[mode](ARGUMENTS);
    else
        starts[mode](ARGUMENTS, request);
#undef ARGUMENTS
}

static bool only_sender_left(const struct exchange *x, const struct message *m)
{
    for (const struct message *later = m; later < x->messages + x->count; later++)
        if (later->to == m->to && later->from != m->from)
            return false;
    return true;
}

static void check_status(const struct exchange *x, const struct message *m,
                         const MPI_Status *status)
{
    long element = m->receive.layouts[0]->units;
    int count;
    MPI_Get_count(status, m->receive.type, &count);
    EXPECT(status->MPI_SOURCE, rank_for(x, m->from));
    EXPECT(status->MPI_TAG, m->tag);
    EXPECT(count, !element ? 0 : m->units % element ? MPI_UNDEFINED : m->units / element);
}

/* `matched` is NULL for a probe that leaves the message where it is. */
static MPI_Status probe(struct exchange *x, int source, int tag, MPI_Message *matched)
{
    MPI_Comm comm = x->comm->handle;
    MPI_Status status;
    int found = one_in(&x->own, 2);
    if (found && matched)
        MPI_Mprobe(source, tag, comm, matched, &status);
    else if (found)
        MPI_Probe(source, tag, comm, &status);
    while (!found)
        if (matched)
            MPI_Improbe(source, tag, comm, &found, matched, &status);
        else
            MPI_Iprobe(source, tag, comm, &found, &status);
    return status;
}

static void receive_matched(struct exchange *x, struct message *m, MPI_Message *matched)
{
    long i = m - x->messages;
    m->received = true;
    if (one_in(&x->own, 2))
        MPI_Imrecv(m->receive.base, m->receive.count, m->receive.type, matched, &x->requests[i]);
    else
        MPI_Mrecv(m->receive.base, m->receive.count, m->receive.type, matched, &x->statuses[i]);
}

static void start_receive(struct exchange *x, struct message *m)
{
    long i = m - x->messages;
    MPI_Request *request = &x->requests[i];
    int source = one_in(&x->own, 3) ? MPI_ANY_SOURCE : rank_for(x, m->from);
    bool any_tag = one_in(&x->own, 3) && (source != MPI_ANY_SOURCE || only_sender_left(x, m));
    int tag = any_tag ? MPI_ANY_TAG : m->tag;
    bool may_block = m->timing != EARLY;
    if (*request == MPI_REQUEST_NULL && may_block && one_in(&x->own, 3)) {
        MPI_Message matched;
        bool take = one_in(&x->own, 2);
        MPI_Status status = probe(x, source, tag, take ? &matched : NULL);
        check_status(x, m, &status);
        if (take) {
            receive_matched(x, m, &matched);
            return;
        }
    }
#define ARGUMENTS m->receive.base, m->receive.count, m->receive.type, source, tag, x->comm->handle
    if (*request == MPI_REQUEST_NULL && one_in(&x->own, 4))
        MPI_Recv_init(ARGUMENTS, request);
    if (*request != MPI_REQUEST_NULL)
        MPI_Start(request);
    else if (may_block && one_in(&x->own, 2))
        MPI_Recv(ARGUMENTS, &x->statuses[i]);
    else
        MPI_Irecv(ARGUMENTS, request);
#undef ARGUMENTS
    m->received = true;
}

/* Takes whichever message comes, which must be the first that is still due from its sender. */
static void receive_any(struct exchange *x)
{
    MPI_Message matched;
    MPI_Status status = probe(x, MPI_ANY_SOURCE, MPI_ANY_TAG, &matched);
    for (struct message *m = x->messages; m < x->messages + x->count; m++)
        if (m->to == x->comm->id && !m->received && rank_for(x, m->from) == status.MPI_SOURCE) {
            check_status(x, m, &status);
            if (x->requests[m - x->messages] != MPI_REQUEST_NULL)
                MPI_Request_free(&x->requests[m - x->messages]);
            receive_matched(x, m, &matched);
            return;
        }
    fail("a message from rank %d that was never sent", status.MPI_SOURCE);
}

static void load(struct exchange *x, struct dice data)
{
    for (int i = 0; i < x->count; i++) {
        struct message *m = &x->messages[i];
        m->received = false;
        if (m->from == x->comm->id)
            buffer_fill(&m->send, 0, content(dice_for(data, i), bytes_of(m)), bytes_of(m));
        if (m->to == x->comm->id)
            buffer_expect(&m->receive, 0, content(dice_for(data, i), bytes_of(m)), bytes_of(m));
    }
}

static void run_round(struct exchange *x)
{
    struct message *m, *end = x->messages + x->count;
    int id = x->comm->id;
    for (m = x->messages; m < end; m++)
        if (m->to == id && m->timing == EARLY)
            start_receive(x, m);
    MPI_Barrier(x->comm->handle);
    for (m = x->messages; m < end; m++) {
        if (m->from == id)
            start_send(x, m);
        if (m->to == id && m->timing == IN_TURN)
            start_receive(x, m);
    }
    bool as_they_come = one_in(&x->own, 3);
    for (m = x->messages; m < end; m++)
        if (m->to == id && m->timing == LATE)
            as_they_come ? receive_any(x) : start_receive(x, m);

    bool *pending = NEW(bool, x->count);
    MPI_Status *statuses = NEW(MPI_Status, 2 * x->count);
    for (int i = 0; i < x->count; i++)
        pending[i] = x->requests[i] != MPI_REQUEST_NULL;
    complete(&x->own, 2 * x->count, x->requests, statuses);
    for (int i = 0; i < x->count; i++) {
        char name[32];
        snprintf(name, sizeof name, "message %d", i);
        m = &x->messages[i];
        if (m->to == id)
            check_status(x, m, pending[i] ? &statuses[i] : &x->statuses[i]);
        buffer_check(&m->receive, name);
        buffer_check(&m->send, name);
    }
}

void messages(struct step *step)
{
    struct exchange *x = NEW(struct exchange, 1);
    x->comm = step->comm;
    x->own = step->own;
    plan(x, &step->shared);
    int room = MPI_BSEND_OVERHEAD;
    for (int i = 0; i < x->count; i++) {
        struct buffer *send = &x->messages[i].send;
        int packed = 0;
        if (send->blocks)
            MPI_Pack_size(send->count, send->type, x->comm->handle, &packed);
        room += packed + MPI_BSEND_OVERHEAD;
        x->requests[i] = x->requests[x->count + i] = MPI_REQUEST_NULL;
    }
    void *attached = NEW(char, room);
    for (int round = roll(&step->shared, 2); round < 2; round++) {
        MPI_Comm_attach_buffer(x->comm->handle, attached, room);
        load(x, dice_for(step->shared, round));
        run_round(x);
        MPI_Comm_detach_buffer(x->comm->handle, &attached, &room);
    }
    for (int i = 0; i < 2 * x->count; i++)
        if (x->requests[i] != MPI_REQUEST_NULL)
            MPI_Request_free(&x->requests[i]);
}
