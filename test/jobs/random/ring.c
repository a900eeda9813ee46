/* Steps in which every rank sends to one rank and receives from another. */
#include "buffer.h"
#include "communicator.h"

/* Beyond the tags of messages.c. */
enum { TAG = 1000 };

struct ring {
    int next, previous; /* ranks, or MPI_PROC_NULL */
    const struct unit *unit;
};

static struct ring roll_ring(struct step *step, bool closed)
{
    const struct communicator *comm = step->comm;
    struct ring ring = {.unit = roll_unit(&step->shared, ANY_FAMILY)};
    int distance = roll(&step->shared, comm->size);
    ring.next = comm->rank + (comm->inter ? 0 : distance);
    ring.previous = comm->rank - (comm->inter ? 0 : distance);
    if (closed && !comm->inter) {
        ring.next %= comm->size;
        ring.previous = (ring.previous + comm->size) % comm->size;
    }
    if (ring.next >= comm->peers)
        ring.next = MPI_PROC_NULL;
    if (ring.previous < 0 || ring.previous >= comm->peers)
        ring.previous = MPI_PROC_NULL;
    return ring;
}

static void load(const struct step *step, struct ring ring, int round, long units,
                 struct buffer *out, struct buffer *in)
{
    struct dice data = dice_for(step->shared, round);
    long bytes = units * unit_size(ring.unit);
    buffer_fill(out, 0, content(dice_for(data, step->comm->id), bytes), bytes);
    if (ring.previous != MPI_PROC_NULL)
        buffer_expect(in, 0, content(dice_for(data, step->comm->peer_ids[ring.previous]), bytes),
                      bytes);
}

void shift(struct step *step)
{
    struct ring ring = roll_ring(step, one_in(&step->shared, 2));
    long units = roll_units(&step->shared, ring.unit, 1);
    bool replace = one_in(&step->own, 2), blocking = one_in(&step->own, 2);
    describe("Sendrecv%s, %s", replace ? "_replace" : "", blocking ? "blocking" : "nonblocking");
    struct buffer out = roll_buffer(&step->own, ring.unit, REGULAR, 1, &units);
    struct buffer in = replace ? out : roll_buffer(&step->own, ring.unit, REGULAR, 1, &units);
    load(step, ring, 0, units, &out, &in);

    /* No wildcard of an earlier step is still waiting after this. */
    MPI_Comm comm = step->comm->handle;
    MPI_Barrier(comm);
    MPI_Status status;
    MPI_Request request;
#define SEND out.base, out.count, out.type, ring.next, TAG
#define RECEIVE in.base, in.count, in.type, ring.previous, TAG, comm
    if (blocking && replace)
        MPI_Sendrecv_replace(SEND, ring.previous, TAG, comm, &status);
    else if (blocking)
        MPI_Sendrecv(SEND, RECEIVE, &status);
    else if (replace)
        MPI_Isendrecv_replace(SEND, ring.previous, TAG, comm, &request);
    else
        MPI_Isendrecv(SEND, RECEIVE, &request);
    if (!blocking) {
        step_free_types();
        complete(&step->own, 1, &request, &status);
    }
    EXPECT(status.MPI_SOURCE, ring.previous);
    buffer_check(&in, "the received message");
    buffer_check(&out, "the sent message");
}

static void mark_ready(struct dice *dice, int partitions, MPI_Request request)
{
    int *order = shuffled(dice, partitions), some = roll(dice, partitions + 1);
    if (one_in(dice, 3)) {
        MPI_Pready_range(0, partitions - 1, request);
        return;
    }
    if (some)
        MPI_Pready_list(some, order, request);
    for (int i = some; i < partitions; i++)
        MPI_Pready(order[i], request);
}

/* One block of `partitions` equal parts. */
static struct buffer roll_partitions(struct dice *dice, const struct unit *unit, long units,
                                     int partitions)
{
    long element = units ? roll_divisor(dice, units / partitions) : 1;
    const struct layout *layout = roll_layout(dice, unit, element, units / element);
    describe("%d partitions, %ld of %s in all", partitions, units / element, layout->name);
    return buffer_of(layout, units / element);
}

void partitioned(struct step *step)
{
    static const int choices[] = {1, 2, 3, 4, 6, 12};
    struct ring ring = roll_ring(step, true);
    long units = 12 * roll_units(&step->shared, ring.unit, 12);
    MPI_Barrier(step->comm->handle);
    if (ring.next == MPI_PROC_NULL)
        return;
    int sent = PICK(&step->own, choices), received = PICK(&step->own, choices);
    struct buffer out = roll_partitions(&step->own, ring.unit, units, sent);
    struct buffer in = roll_partitions(&step->own, ring.unit, units, received);
    MPI_Request requests[2];
    MPI_Psend_init(out.base, sent, out.count / sent, out.type, ring.next, TAG, step->comm->handle,
                   MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(in.base, received, in.count / received, in.type, ring.previous, TAG,
                   step->comm->handle, MPI_INFO_NULL, &requests[1]);
    for (int round = roll(&step->shared, 3); round < 3; round++) {
        load(step, ring, round, units, &out, &in);
        MPI_Startall(2, requests);
        mark_ready(&step->own, sent, requests[0]);
        for (int arrived = roll(&step->own, 2); !arrived;)
            MPI_Parrived(requests[1], received - 1, &arrived);
        complete(&step->own, 2, requests, MPI_STATUSES_IGNORE);
        buffer_check(&in, "the received partitions");
        buffer_check(&out, "the sent partitions");
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}
