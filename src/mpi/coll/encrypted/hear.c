#include "mpi/coll/encrypted/hear.h"

#include "crypto/hear/masks.h"
#include "crypto/kdf.h"
#include "mpid/sealed/sealed.h"

#ifdef HAVE_FORTRAN_BINDING
#include <mpii_fortlogical.h>
#endif

/* Up to this size a call is short of time for steps and messages, not for bytes. */
#define SMALL_BYTES 16384

typedef struct {
    em_hear_scheme scheme;
    em_element masked, scale; /* one lane of each, as the exchange sees them */
} plan_data;

_Static_assert(sizeof(plan_data) <= sizeof(((em_operation *)0)->stage_data), "no room for a plan");

static bool find_op(MPI_Op op, em_hear_op *found)
{
    static const MPI_Op ops[] = {
        [EM_HEAR_SUM] = MPI_SUM,   [EM_HEAR_PROD] = MPI_PROD, [EM_HEAR_BXOR] = MPI_BXOR,
        [EM_HEAR_LAND] = MPI_LAND, [EM_HEAR_LOR] = MPI_LOR,   [EM_HEAR_LXOR] = MPI_LXOR,
    };
    for (*found = 0; *found < sizeof ops / sizeof *ops; ++*found) {
        if (ops[*found] == op)
            return true;
    }
    return false;
}

static bool find_type(const em_element *element, em_hear_type *found)
{
    *found = (em_hear_type){EM_HEAR_INTEGER, element->size, 0, 1};
#ifdef HAVE_FORTRAN_BINDING
    if (element->type == MPI_LOGICAL) {
        found->false_value = MPII_F_FALSE;
        found->true_value = MPII_F_TRUE;
        return true;
    }
#endif
    em_type_class type_class = em_type_class_of(element->type);
    if (type_class == EM_REAL || type_class == EM_COMPLEX)
        found->kind = type_class == EM_REAL ? EM_HEAR_REAL : EM_HEAR_COMPLEX;
    return type_class != EM_OTHER_TYPE;
}

/* Between two nodes, doubling sends no more than halving does, and in half the steps. */
static void choose_pattern(em_operation *operation, const em_hear_scheme *scheme)
{
    bool is_small = operation->count <= SMALL_BYTES / scheme->masked_size;
    bool doubles = is_small || scheme->participants == 2;
    em_operation_plan(operation, is_small ? EM_ONE_LEADER : EM_SLICE_LEADERS,
                      doubles ? em_pattern_doubling : em_pattern_halving, &em_stage_hear, -1);
    /* Wide lanes must not make messages and scratch larger than the engine meant them to be. */
    if (scheme->masked_size > scheme->type.size)
        operation->piece_size =
            MPL_MAX(operation->piece_size * scheme->type.size / scheme->masked_size, 1);
}

static const char *plan(em_operation *operation)
{
    plan_data *data = (plan_data *)operation->stage_data;
    em_hear_scheme *scheme = &data->scheme;
    size_t nodes = (size_t)operation->comm->nodes;
    em_hear_op op;
    em_hear_type type;
    if (!find_op(operation->element.op, &op))
        return "HEAR has no encoding for the operation";
    if (nodes > EM_HEAR_MAX_PARTICIPANTS)
        return "too many hosts for HEAR";
    if (!find_type(&operation->element, &type) || !em_hear_scheme_init(scheme, op, &type, nodes))
        return "HEAR has no encoding for the operation on this type";

    data->masked = (em_element){.size = em_hear_lane_size(scheme->lane),
                                .kernel = em_hear_combiner(scheme->lane)};
    if (scheme->scale_size)
        em_element_init(&data->scale, scheme->scale_size == 1 ? MPI_UINT8_T : MPI_UINT16_T,
                        MPI_MAX);
    choose_pattern(operation, scheme);
    return NULL;
}

static void free_group_key(void *key)
{
    em_secret_free(key, sizeof(em_keystream));
}

/* Made on first use, which two threads driving progress may reach at once. */
static const em_keystream *group_key(em_comm *comm)
{
    void *cached = __atomic_load_n(&comm->stage_cache, __ATOMIC_ACQUIRE);
    if (cached)
        return cached;
    em_keystream *made = em_secret_alloc(sizeof *made);
    if (!made)
        em_abort("out of memory for a communicator's masking key.");
    uint8_t key[EM_KEY_BYTES];
    em_derive_key(key, comm->secret, "hear", NULL, 0);
    em_keystream_init(made, key);
    em_wipe(key, sizeof key);
    if (!__atomic_compare_exchange_n(&comm->stage_cache, &cached, made, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE)) {
        free_group_key(made);
        return cached;
    }
    comm->free_stage_cache = free_group_key;
    return made;
}

/* The name does not rest on the count or the type, so ranks that disagree about those still never
 * share a mask. The last participant has one stream fewer to generate, so the nodes take turns. */
static em_hear_masks masks_of(const em_lane *lane)
{
    const em_operation *operation = lane->operation;
    size_t place = (size_t)operation->group.me + lane->piece_index;
    return (em_hear_masks){.group = group_key(operation->comm),
                           .call = operation->call,
                           .start = operation->start,
                           .piece = lane->piece_index,
                           .slice = (uint32_t)operation->group.slice,
                           .participant = (uint32_t)(place % (size_t)operation->group.size)};
}

/* A scheme with scales agrees on them first, in a sealed round. They stay in `stage_state`. */
static bool next_round(em_lane *lane, int index, em_round *round)
{
    const plan_data *data = (const plan_data *)lane->operation->stage_data;
    const em_hear_scheme *scheme = &data->scheme;
    em_pattern *pattern = lane->operation->pattern;
    size_t count = lane->slice.count, lanes = count * scheme->lanes;
    int masked_round = scheme->scale_size ? 1 : 0;

    if (index < masked_round) {
        void *scales = lane->stage_state = em_lane_buffer(lane, lanes * scheme->scale_size);
        em_hear_measure(scheme, lane->partial, scales, count);
        *round = (em_round){pattern, &data->scale, lanes, scales, scales, false};
        return true;
    }
    em_hear_run run = {scheme, masks_of(lane), count, lane->stage_state};
    if (index == masked_round) {
        void *masked = em_lane_buffer(lane, count * scheme->masked_size);
        em_hear_mask(&run, lane->partial, masked);
        *round = (em_round){pattern, &data->masked, lanes, masked, masked, true};
        return true;
    }
    em_hear_unmask(&run, lane->exchange.round.output, lane->total);
    return false;
}

const em_stage em_stage_hear = {.plan = plan, .next_round = next_round, .needs_secret = true};
