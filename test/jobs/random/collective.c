/* A step of up to three collectives, which overlap unless they block. */
#include "collective.h"

#include <string.h>

enum { MOST_AT_ONCE = 3 };

static bool is_reduction(const struct collective *c)
{
    return c->routine->pattern >= REDUCE;
}

static bool is_legal(const struct routine *routine, const struct communicator *comm)
{
    if (routine->pattern == NEIGHBOR_ALLGATHER || routine->pattern == NEIGHBOR_ALLTOALL)
        return comm->has_topology;
    return !comm->inter || (routine->pattern != SCAN && routine->pattern != EXSCAN);
}

/* NULL if the only routine allowed does not suit the communicator. */
static const struct routine *roll_routine(struct step *step)
{
    const int *order = shuffled(&step->shared, routine_count);
    for (int i = 0; i < routine_count; i++) {
        const struct routine *routine = &routines[order[i]];
        if (is_legal(routine, step->comm) && (!step->only || !strcmp(step->only, routine->name)))
            return routine;
    }
    return NULL;
}

static void choose_root(struct collective *c)
{
    const struct communicator *comm = c->comm;
    c->root_id = roll_id(&c->shared, comm);
    c->root = rank_of(c->root_id, comm->peers, comm->peer_ids);
    if (c->root < 0)
        c->root = c->root_id == comm->id ? MPI_ROOT : MPI_PROC_NULL;
}

static bool roll_in_place(struct collective *c)
{
    enum pattern pattern = c->routine->pattern;
    bool wanted = one_in(&c->shared, 3) && !c->comm->inter;
    if (pattern == GATHER || pattern == SCATTER || pattern == REDUCE)
        return wanted && c->comm->id == c->root_id;
    return wanted && (pattern == ALLGATHER || pattern == ALLTOALL || pattern > REDUCE);
}

static void prepare(struct collective *c)
{
    static const char *const forms[] = {"blocking", "nonblocking", "persistent"};
    c->form = roll(&c->shared, FORMS);
    choose_root(c);
    c->in_place = roll_in_place(c);
    describe("%s, %s%s, root %d", c->routine->name, forms[c->form], c->in_place ? ", in place" : "",
             c->root);
    (is_reduction(c) ? reduction_prepare : movement_prepare)(c);
    if (c->form == PERSISTENT)
        c->routine->call(c);
}

static void start(struct collective *c, int round)
{
    (is_reduction(c) ? reduction_load : movement_load)(c, dice_for(c->shared, -1 - round));
    if (c->form == PERSISTENT)
        MPI_Start(&c->request);
    else
        c->routine->call(c);
}

static void check(struct collective *c)
{
    if (is_reduction(c))
        reduction_accept_undefined(c);
    buffer_check(&c->receive, c->routine->name);
    buffer_check(&c->send, "the send buffer");
}

static bool has_own_operation(const struct collective *c)
{
    return c->operation && c->operation->op == MPI_OP_NULL;
}

/* MPI must keep what a pending call needs. A user's function, though, needs its datatype. */
static void free_handles_early(struct collective *calls, int count)
{
    bool types_needed = false;
    for (int i = 0; i < count; i++)
        if (has_own_operation(&calls[i])) {
            MPI_Op_free(&calls[i].op);
            types_needed = true;
        }
    if (!types_needed)
        step_free_types();
}

void collectives(struct step *step)
{
    struct collective calls[MOST_AT_ONCE];
    int count = one_in(&step->shared, 3) ? 1 + roll(&step->shared, MOST_AT_ONCE) : 1, rounds = 1;
    for (int i = 0; i < count; i++) {
        calls[i] = (struct collective){.routine = roll_routine(step),
                                       .comm = step->comm,
                                       .shared = dice_for(step->shared, i),
                                       .own = dice_for(step->own, i),
                                       .request = MPI_REQUEST_NULL};
        if (!calls[i].routine)
            return;
        prepare(&calls[i]);
        rounds = calls[i].form == PERSISTENT ? 3 : rounds;
    }
    for (int round = 0; round < rounds; round++) {
        MPI_Request requests[MOST_AT_ONCE];
        describe("round %d", round);
        for (int i = 0; i < count; i++) {
            if (round == 0 || calls[i].form == PERSISTENT)
                start(&calls[i], round);
            requests[i] = calls[i].request;
        }
        if (round == 0 && one_in(&step->own, 3))
            free_handles_early(calls, count);
        complete(&step->own, count, requests, MPI_STATUSES_IGNORE);
        for (int i = 0; i < count; i++) {
            calls[i].request = requests[i];
            check(&calls[i]);
        }
    }
    for (struct collective *c = calls; c < calls + count; c++) {
        if (c->form == PERSISTENT)
            MPI_Request_free(&c->request);
        if (has_own_operation(c))
            operation_forget(c->layout);
        if (has_own_operation(c) && c->op != MPI_OP_NULL)
            MPI_Op_free(&c->op);
    }
}
