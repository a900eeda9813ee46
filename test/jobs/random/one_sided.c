/* A step of one-sided accesses. Each has a region of its target's window to itself, except that
 * several ranks may accumulate into one region with the same operation. */
#include "buffer.h"
#include "communicator.h"
#include "operation.h"

enum { MOST_REGIONS = 12 };
enum call { PUT, GET, ACCUMULATE, REPLACE_TWICE, GET_ACCUMULATE, FETCH_AND_OP, SWAP, CALLS };
enum flavour { CREATED, ALLOCATED, DYNAMIC, SHARED };
enum synchronisation { FENCE, POST_AND_START, LOCK, LOCK_ALL, SYNCHRONISATIONS };

struct region {
    enum call call;
    int target, block;
    unsigned origins; /* a set of ranks */
    const struct unit *unit;
    const struct operation *operation;
    long units;
    const struct layout *layout;
    int count;
    bool swaps; /* whether SWAP compares equal */
    struct buffer operand, result, other;
};

struct window {
    const struct communicator *comm;
    struct dice own;
    MPI_Win handle;
    enum flavour flavour;
    enum synchronisation synchronisation;
    struct buffer memory;
    int count, request_count;
    struct region regions[MOST_REGIONS];
    MPI_Aint displacements[MOST_REGIONS];
    MPI_Request requests[MOST_REGIONS];
};

static bool is_origin(const struct region *r, int rank)
{
    return r->origins >> rank & 1;
}

static bool is_single(const struct region *r)
{
    return r->call == FETCH_AND_OP || r->call == SWAP;
}

static struct buffer origin_buffer(struct window *w, const struct region *r)
{
    return is_single(r) ? buffer_of(r->layout, 1)
                        : roll_buffer(&w->own, r->unit, REGULAR, 1, &r->units);
}

static void plan_region(struct window *w, struct region *r, struct dice *shared)
{
    static const char *const names[] = {"Put",
                                        "Get",
                                        "Accumulate",
                                        "two replacements",
                                        "Get_accumulate",
                                        "Fetch_and_op",
                                        "Compare_and_swap"};
    int size = w->comm->size;
    r->call = roll(shared, CALLS);
    r->target = roll(shared, size);
    r->origins = 1U << roll(shared, size);
    for (int rank = 0; rank < size && (r->call == ACCUMULATE || r->call == GET); rank++)
        r->origins |= (unsigned)one_in(shared, 2) << rank;
    r->operation = roll_built_in(shared);
    r->unit = roll_unit(shared, r->call <= GET    ? ANY_FAMILY
                                : r->call == SWAP ? SIGNED | UNSIGNED
                                                  : r->operation->families);
    if (r->call <= GET || r->call == SWAP)
        r->operation = roll_user_defined(shared); /* whose operands are any bytes */
    r->swaps = one_in(shared, 2);
    r->units = is_single(r) ? 1 : roll_units(shared, r->unit, one_in(shared, 4) ? 1 : w->count);
    r->count = 1;
    r->layout =
        is_single(r) ? plain_layout(r->unit) : roll_block(shared, r->unit, r->units, &r->count);
    if (is_origin(r, w->comm->rank) || r->target == w->comm->rank)
        describe("%s from the set %#x to %d of %s at rank %d", names[r->call], r->origins, r->count,
                 r->layout->name, r->target);
    if (is_origin(r, w->comm->rank)) {
        r->operand = origin_buffer(w, r);
        r->result = origin_buffer(w, r);
        r->other = origin_buffer(w, r);
    }
}

static void create_window(struct window *w)
{
    const struct communicator *comm = w->comm;
    const struct layout **layouts = NEW(const struct layout *, w->count);
    int *counts = NEW(int, w->count), blocks = 0;
    for (struct region *r = w->regions; r < w->regions + w->count; r++)
        if (r->target == comm->rank) {
            r->block = blocks++;
            layouts[r->block] = r->layout;
            counts[r->block] = r->count;
        }
    struct buffer *memory = &w->memory;
    *memory = place_blocks(&w->own, blocks, layouts, counts);
    /* A target's displacement may not be negative, wherever its datatype puts the data. */
    MPI_Aint before = 0, start = 0;
    for (int block = 0; block < blocks; block++)
        if (memory->origin + memory->offsets[block] + before < 0)
            before = -(memory->origin + memory->offsets[block]);
    MPI_Aint size = before + memory->size;
    char *base = w->flavour == CREATED || w->flavour == DYNAMIC ? NEW(char, size) : NULL;
    if (w->flavour == CREATED) {
        MPI_Win_create(base, size, 1, MPI_INFO_NULL, comm->handle, &w->handle);
    } else if (w->flavour == DYNAMIC) {
        MPI_Win_create_dynamic(MPI_INFO_NULL, comm->handle, &w->handle);
        MPI_Win_attach(w->handle, base, size);
        MPI_Get_address(base, &start);
    } else {
        (w->flavour == SHARED ? MPI_Win_allocate_shared : MPI_Win_allocate)(
            (size + 15) / 16 * 16, 1, MPI_INFO_NULL, comm->handle, &base, &w->handle);
    }
    report_errors_of(w->handle);
    buffer_move(memory, base + before);
    for (int i = 0; i < w->count; i++)
        if (w->regions[i].target == comm->rank)
            w->displacements[i] =
                start + before + memory->origin + memory->offsets[w->regions[i].block];
    MPI_Allreduce(MPI_IN_PLACE, w->displacements, w->count, MPI_AINT, MPI_SUM, comm->handle);
}

static void load_region(struct window *w, struct region *r, struct dice data)
{
    long bytes = r->units * unit_size(r->unit);
    int rank = w->comm->rank;
    if (!is_origin(r, rank) && r->target != rank)
        return;
#define VALUES(label) operand(r->operation, r->unit, dice_for(data, label), r->units)
    unsigned char *before = VALUES(-1), *after = VALUES(-1), *other = VALUES(-1);
    if (is_origin(r, rank)) {
        other[0] ^= bytes && r->call == SWAP && !r->swaps;
        buffer_fill(&r->operand, 0, VALUES(rank), bytes);
        buffer_fill(&r->other, 0, r->call == SWAP ? other : VALUES(-2), bytes);
        if (r->call == GET || r->call >= GET_ACCUMULATE)
            buffer_expect(&r->result, 0, before, bytes);
    }
    if (r->target != rank)
        return;
    for (int origin = 0; origin < w->comm->size; origin++) {
        if (!is_origin(r, origin) || r->call == GET || (r->call == SWAP && !r->swaps))
            continue;
        if (r->call == PUT || r->call == REPLACE_TWICE || r->call == SWAP)
            after = VALUES(origin);
        else
            combine(r->operation, r->unit, VALUES(origin), after, r->units);
    }
#undef VALUES
    buffer_fill(&w->memory, r->block, before, bytes);
    buffer_expect(&w->memory, r->block, after, bytes);
}

static void access_region(struct window *w, struct region *r)
{
    bool passive = w->synchronisation == LOCK || w->synchronisation == LOCK_ALL;
    bool by_request = passive && one_in(&w->own, 2);
    MPI_Aint at = w->displacements[r - w->regions];
    MPI_Op op = r->operation->op;
#define ALL_OF(buffer) r->buffer.base, r->buffer.count, r->buffer.type
#define TARGET r->target, at, r->count, r->layout->type
#define CALL(name, request_name, ...)                                                              \
    (by_request ? request_name(__VA_ARGS__, w->handle, &w->requests[w->request_count++])           \
                : name(__VA_ARGS__, w->handle))
    switch (r->call) {
    case PUT:
        CALL(MPI_Put, MPI_Rput, ALL_OF(operand), TARGET);
        break;
    case GET:
        CALL(MPI_Get, MPI_Rget, ALL_OF(result), TARGET);
        break;
    case REPLACE_TWICE: /* in order, so the second stays */
        MPI_Accumulate(ALL_OF(other), TARGET, MPI_REPLACE, w->handle);
        CALL(MPI_Accumulate, MPI_Raccumulate, ALL_OF(operand), TARGET, MPI_REPLACE);
        break;
    case ACCUMULATE:
        CALL(MPI_Accumulate, MPI_Raccumulate, ALL_OF(operand), TARGET, op);
        break;
    case GET_ACCUMULATE:
        CALL(MPI_Get_accumulate, MPI_Rget_accumulate, ALL_OF(operand), ALL_OF(result), TARGET, op);
        break;
    case FETCH_AND_OP:
        MPI_Fetch_and_op(r->operand.base, r->result.base, r->unit->type, r->target, at, op,
                         w->handle);
        break;
    default:
        MPI_Compare_and_swap(r->operand.base, r->other.base, r->result.base, r->unit->type,
                             r->target, at, w->handle);
    }
}

/* `target` may be MPI_ANY_SOURCE, for all. */
static void access_regions(struct window *w, int target)
{
    w->request_count = 0;
    for (struct region *r = w->regions; r < w->regions + w->count; r++)
        if (is_origin(r, w->comm->rank) && (target == MPI_ANY_SOURCE || r->target == target))
            access_region(w, r);
    complete(&w->own, w->request_count, w->requests, MPI_STATUSES_IGNORE);
}

/* The ranks that this one accesses, or those that access it. */
static MPI_Group partners(const struct window *w, bool targets)
{
    int ranks[MOST_RANKS], count = 0;
    for (int rank = 0; rank < w->comm->size; rank++) {
        int origin = targets ? w->comm->rank : rank, target = targets ? rank : w->comm->rank;
        bool accesses = false;
        for (const struct region *r = w->regions; r < w->regions + w->count; r++)
            accesses |= r->target == target && is_origin(r, origin);
        if (accesses)
            ranks[count++] = rank;
    }
    MPI_Group all, some;
    MPI_Win_get_group(w->handle, &all);
    MPI_Group_incl(all, count, ranks, &some);
    MPI_Group_free(&all);
    return some;
}

static void post_and_start(struct window *w)
{
    MPI_Group origins = partners(w, false), targets = partners(w, true);
    MPI_Win_post(origins, 0, w->handle);
    MPI_Win_start(targets, 0, w->handle);
    access_regions(w, MPI_ANY_SOURCE);
    MPI_Win_complete(w->handle);
    int done = one_in(&w->own, 2);
    if (done)
        MPI_Win_wait(w->handle);
    while (!done)
        MPI_Win_test(w->handle, &done);
    MPI_Group_free(&origins);
    MPI_Group_free(&targets);
}

static void check_results(const struct window *w, int target)
{
    for (const struct region *r = w->regions; r < w->regions + w->count; r++)
        if (target == MPI_ANY_SOURCE || r->target == target) {
            buffer_check(&r->result, "a result");
            buffer_check(&r->operand, "an operand");
        }
}

static void lock_each(struct window *w)
{
    const int *order = shuffled(&w->own, w->comm->size);
    for (const int *target = order; target < order + w->comm->size; target++) {
        MPI_Win_lock(one_in(&w->own, 2) ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, *target, 0,
                     w->handle);
        access_regions(w, *target);
        if (one_in(&w->own, 2)) {
            (one_in(&w->own, 2) ? MPI_Win_flush : MPI_Win_flush_local)(*target, w->handle);
            check_results(w, *target);
        }
        MPI_Win_unlock(*target, w->handle);
    }
}

static void lock_all(struct window *w)
{
    MPI_Win_lock_all(one_in(&w->own, 2) ? MPI_MODE_NOCHECK : 0, w->handle);
    access_regions(w, MPI_ANY_SOURCE);
    if (one_in(&w->own, 2)) {
        (one_in(&w->own, 2) ? MPI_Win_flush_all : MPI_Win_flush_local_all)(w->handle);
        check_results(w, MPI_ANY_SOURCE);
    }
    MPI_Win_unlock_all(w->handle);
}

static void run_epoch(struct window *w)
{
    if (w->synchronisation == FENCE) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, w->handle);
        access_regions(w, MPI_ANY_SOURCE);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, w->handle);
    } else if (w->synchronisation == POST_AND_START) {
        post_and_start(w);
    } else {
        MPI_Barrier(w->comm->handle);
        (w->synchronisation == LOCK ? lock_each : lock_all)(w);
        MPI_Barrier(w->comm->handle);
    }
    check_results(w, MPI_ANY_SOURCE);
    buffer_check(&w->memory, "the window");
}

void one_sided(struct step *step)
{
    static const char *const flavours[] = {"created", "allocated", "dynamic", "shared"};
    static const char *const synchronisations[] = {"fence", "post and start", "lock", "lock all"};
    if (step->comm->inter)
        return;
    struct window *w = NEW(struct window, 1);
    w->comm = step->comm;
    w->own = step->own;
    w->flavour = roll(&step->shared, step->comm->shares_memory ? SHARED + 1 : SHARED);
    w->count = 1 + roll(&step->shared, MOST_REGIONS);
    describe("a window, %s", flavours[w->flavour]);
    for (int i = 0; i < w->count; i++)
        plan_region(w, &w->regions[i], &step->shared);
    create_window(w);
    for (int epoch = 0; epoch < 2; epoch++) {
        w->synchronisation = roll(&step->shared, SYNCHRONISATIONS);
        describe("an epoch: %s", synchronisations[w->synchronisation]);
        for (int i = 0; i < w->count; i++)
            load_region(w, &w->regions[i], dice_for(step->shared, i));
        run_epoch(w);
        /* Before the next epoch's locks, or a shared lock that skips its check. */
        MPI_Barrier(w->comm->handle);
    }
    MPI_Win_free(&w->handle);
}
