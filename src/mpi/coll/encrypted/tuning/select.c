#include "mpi/coll/encrypted/tuning/select.h"

#include "mpi/coll/encrypted/protection/protections.h"

/* Up to this size, the fewest steps cost least. */
#define DOUBLING_BYTES ((size_t)32 << 10)
/* On a single node with up to this many ranks, it is fastest if each reads all the inputs. */
#define FEW_RANKS 4

static const em_protection *const protections[] = {
    [EM_SEALED_EACH_HOP] = NULL,
    [EM_SEALED_ONCE] = &em_seal_once,
    [EM_MASKED] = &em_hear,
};

static const em_table *table;
static const char *const *setting;

void em_select_init(const em_table *new_table, const char *const *new_setting)
{
    table = new_table;
    setting = new_setting;
}

/* An empty name, as from `export NAME=`, is auto. */
int em_select_forced(const em_algorithm **forced, em_error *error)
{
    *forced = NULL;
    if (em_name_matches(*setting, "auto") || (*forced = em_algorithm_named(*setting)) ||
        em_name_matches(*setting, ""))
        return 0;
    return em_fail(error, "MPIR_CVAR_ENCRYPT_ALLREDUCE is \"%.80s\"; use one of auto, %s.",
                   *setting, em_algorithm_names().text);
}

static em_operation_kind kind_of(const em_element *element)
{
    em_type_class type = element->type_class;
    if (em_is_user_op(element->op))
        return element->op == EM_OP_USER_COMMUTATIVE ? EM_USER_COMMUTATIVE
                                                     : EM_USER_NON_COMMUTATIVE;
    if (element->op == EM_OP_SUM && (type == EM_SIGNED || type == EM_UNSIGNED))
        return EM_INTEGER_SUM;
    if (element->op == EM_OP_SUM && (type == EM_REAL || type == EM_COMPLEX))
        return EM_FLOAT_SUM;
    return EM_OTHER_PREDEFINED;
}

/* Returns `algorithm`, or if it would combine ranks out of order, the nearest that does not. */
static const em_algorithm *in_rank_order(const em_comm *comm, const em_algorithm *algorithm,
                                         const char **reason)
{
    if (algorithm->grouping != EM_ALL_RANKS && !comm->has_nodes_in_rank_order) {
        bool is_for_small =
            algorithm->grouping == EM_ONE_LEADER && algorithm->pattern != em_pattern_halving;
        *reason = "the operation is not commutative and a host's ranks are not consecutive";
        return &em_algorithms[is_for_small ? EM_RD : EM_RS];
    }
    if (algorithm->pattern == em_pattern_ring) {
        *reason = "the operation is not commutative";
        return &em_algorithms[algorithm->grouping == EM_ALL_RANKS ? EM_RS : EM_ML_RS];
    }
    return algorithm;
}

/* Returns NULL, or why the algorithm cannot serve. */
static const char *try_algorithm(em_plan *plan, const em_algorithm *algorithm, em_method *method)
{
    bool leaves_node = plan->comm->nodes > 1 && plan->input.bytes.count > 0;
    const em_protection *protection = leaves_node ? protections[algorithm->protection] : NULL;
    *method = (em_method){algorithm->grouping, algorithm->pattern, protection};
    return protection && protection->prepare ? protection->prepare(plan, method) : NULL;
}

int em_select_for_allreduce(em_plan *plan, em_method *method)
{
    const em_comm *comm = plan->comm;
    const em_algorithm *used;
    em_error error;
    if (em_select_forced(&used, &error) != 0)
        return em_runtime_error(error.text);
    em_table_key call = {(uint64_t)comm->nodes, (uint64_t)comm->most_on_a_node,
                         plan->input.bytes.count, kind_of(&plan->input.element)};
    if (!used)
        used = em_table_find(table, call);
    plan->choice = (em_choice){.asked = used->name};
    for (;;) {
        if (call.operation == EM_USER_NON_COMMUTATIVE)
            used = in_rank_order(comm, used, &plan->choice.reason);
        const char *refusal = try_algorithm(plan, used, method);
        if (!refusal)
            break;
        plan->choice.reason = refusal;
        used = em_table_find(table, call);
        if (used->protection == EM_MASKED)
            used = &em_algorithms[EM_ML_RS];
    }
    plan->choice.used = used->name;
    return 0;
}

/* Both patterns keep rank order. */
static em_method by_size(const em_plan *plan)
{
    size_t size = plan->input.bytes.count;
    em_method method = {size <= EM_ONE_LEADER_BYTES ? EM_ONE_LEADER : EM_SLICE_LEADERS,
                        size <= DOUBLING_BYTES ? em_pattern_doubling : em_pattern_halving, NULL};
    if (plan->input.element.op == EM_OP_USER_NON_COMMUTATIVE &&
        !plan->comm->has_nodes_in_rank_order)
        method.grouping = EM_ALL_RANKS;
    return method;
}

em_method em_select_for_all_ranks(const em_plan *plan)
{
    em_method method = by_size(plan);
    if (method.grouping == EM_ONE_LEADER && plan->comm->nodes == 1 && plan->comm->size <= FEW_RANKS)
        method.pattern = em_pattern_gather;
    return method;
}

em_method em_select_for_root(const em_plan *plan)
{
    em_method method = by_size(plan);
    /* Of two ranks, one copies while the other combines. */
    if (method.grouping == EM_SLICE_LEADERS && plan->comm->most_on_a_node <= 2)
        method.grouping = EM_ONE_LEADER;
    if (plan->input.element.op != EM_OP_USER_NON_COMMUTATIVE)
        method.pattern = em_pattern_tree_up;
    return method;
}
