/* The model of the reductions. A built-in operation takes one predefined type. With a user's, the
 * ranks may have different datatypes of the same signature, since each has its own function. */
#include "collective.h"

static bool gives_input(const struct collective *c)
{
    return c->routine->pattern != REDUCE || c->root >= 0;
}

static bool gets_output(const struct collective *c)
{
    return c->routine->pattern != REDUCE || c->comm->id == c->root_id;
}

static int output_count(const struct collective *c)
{
    return c->counts ? c->counts[c->comm->rank] : c->count;
}

static long bytes_of(const struct collective *c, long count)
{
    return count * c->layout->units * unit_size(c->unit);
}

/* Deals out `groups` groups of `group_count` elements. Each side of an intercommunicator deals the
 * same total in its own way. */
static void divide_result(struct collective *c, int groups, int group_count)
{
    const struct communicator *comm = c->comm;
    struct dice side = dice_for(c->shared, comm->ids[0]);
    bool even = c->routine->shape == REGULAR || one_in(&side, 3);
    const int *order = shuffled(&side, comm->size);
    c->counts = NEW(int, comm->size);
    for (int i = 0; i < comm->size; i++) {
        int share = groups / (comm->size - i);
        if (!even && i < comm->size - 1)
            share = one_in(&side, 5) ? 0 : roll(&side, 2 * share + 1);
        c->counts[order[i]] = share * group_count;
        groups -= share;
    }
}

void reduction_prepare(struct collective *c)
{
    const struct communicator *comm = c->comm;
    bool built_in = one_in(&c->shared, 2), scatters = c->routine->pattern == REDUCE_SCATTER;
    int parts = !scatters ? 1 : comm->inter ? comm->size * comm->peers : comm->size;
    c->operation = (built_in ? roll_built_in : roll_user_defined)(&c->shared);
    c->unit = roll_unit(&c->shared, c->operation->families);
    c->units = roll_units(&c->shared, c->unit, parts);

    /* A group is a whole number of every rank's elements. */
    long group = built_in || !c->units ? 1 : roll_divisor(&c->shared, c->units);
    int groups = parts * (c->units ? c->units / group : !built_in), group_count = 1;
    struct dice dice = one_in(&c->shared, 2) ? c->own : dice_for(c->shared, MOST_RANKS);
    if (built_in) {
        c->layout = plain_layout(c->unit);
    } else {
        long element = c->units ? roll_divisor(&dice, group) : roll(&dice, 2);
        group_count = c->units ? group / element : element ? 0 : 1 + roll(&dice, 3);
        c->layout = roll_layout(&dice, c->unit, element, groups * group_count);
    }
    c->count = groups * group_count;
    c->op = built_in ? c->operation->op : operation_create(c->operation, c->layout);
    describe("%s on %d of %s", c->operation->name, c->count, c->layout->name);
    if (scatters)
        divide_result(c, groups, group_count);
    if (gives_input(c) && !c->in_place)
        c->send = buffer_of(c->layout, c->count);
    if (gets_output(c))
        c->receive = buffer_of(c->layout, c->in_place ? c->count : output_count(c));
}

static unsigned char *input_of(const struct collective *c, struct dice data, int id)
{
    return operand(c->operation, c->unit, dice_for(data, id), c->count * c->layout->units);
}

void reduction_load(struct collective *c, struct dice data)
{
    const struct communicator *comm = c->comm;
    enum pattern pattern = c->routine->pattern;
    if (gives_input(c))
        buffer_fill(c->in_place ? &c->receive : &c->send, 0, input_of(c, data, comm->id),
                    bytes_of(c, c->count));

    int last = pattern == SCAN ? comm->rank : pattern == EXSCAN ? comm->rank - 1 : comm->peers - 1;
    if (!gets_output(c) || last < 0)
        return;
    long skipped = 0;
    for (int rank = 0; c->counts && rank < comm->rank; rank++)
        skipped += bytes_of(c, c->counts[rank]);
    unsigned char *result = input_of(c, data, comm->peer_ids[last]) + skipped;
    while (last-- > 0)
        combine(c->operation, c->unit, input_of(c, data, comm->peer_ids[last]) + skipped, result,
                output_count(c) * c->layout->units);
    buffer_expect(&c->receive, 0, result, bytes_of(c, output_count(c)));
}

void reduction_accept_undefined(struct collective *c)
{
    if (c->routine->pattern == EXSCAN && c->comm->rank == 0 && !c->in_place)
        buffer_undefined_after(&c->receive, 0, 0);
    if (c->routine->pattern == REDUCE_SCATTER && c->in_place)
        buffer_undefined_after(&c->receive, 0, bytes_of(c, output_count(c)));
}
