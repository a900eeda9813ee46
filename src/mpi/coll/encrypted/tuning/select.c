#include "mpi/coll/encrypted/tuning/select.h"

#include "mpi/coll/encrypted/phases/bundles.h"
#include "mpi/coll/encrypted/protection/protections.h"

#define NONE EM_ALGORITHM_COUNT

static const em_protection *const protections[] = {
    [EM_SEALED_EACH_HOP] = NULL,
    [EM_SEALED_ONCE] = &em_seal_once,
    [EM_MASKED] = &em_hear,
};

static const em_table *table;
static em_forcing settings;

void em_select_init(const em_table *new_table, em_forcing forcing)
{
    table = new_table;
    settings = forcing;
}

/* An empty name, as from `export NAME=`, is auto. */
static bool read_algorithm(em_family family, const char *name, em_algorithm_id *algorithm)
{
    *algorithm = NONE;
    return strcmp(name, "auto") == 0 || (*algorithm = em_algorithm_named(family, name)) != NONE ||
           em_name_matches(name, "auto") || em_name_matches(name, "");
}

static int read_item(char *item, em_family wanted, em_algorithm_id *forced, em_error *error)
{
    if (em_name_matches(item, ""))
        return 0;
    char *name = item + strcspn(item, "=");
    if (*name)
        *name++ = '\0';
    em_family family = em_family_named(item);
    if (family == EM_ALLREDUCE_FAMILY)
        return em_fail(error, "MPIR_CVAR_ENCRYPT_ALGORITHMS names allreduce; set "
                              "MPIR_CVAR_ENCRYPT_ALLREDUCE for that.");
    if (family == EM_FAMILY_COUNT)
        return em_fail(error,
                       "MPIR_CVAR_ENCRYPT_ALGORITHMS names \"%s\"; write COLLECTIVE=ALGORITHM with "
                       "commas between, for %s.",
                       item, em_family_names().text + strlen("allreduce, "));
    em_algorithm_id algorithm;
    if (em_name_matches(name, "") || !read_algorithm(family, name, &algorithm))
        return em_fail(error,
                       "MPIR_CVAR_ENCRYPT_ALGORITHMS gives %s the algorithm \"%s\"; use one of "
                       "auto, %s.",
                       em_family_name(family), name, em_algorithm_names(family).text);
    if (family == wanted)
        *forced = algorithm;
    return 0;
}

int em_select_forced(em_family family, em_algorithm_id *forced, em_error *error)
{
    if (family == EM_ALLREDUCE_FAMILY)
        return read_algorithm(family, *settings.allreduce, forced)
                   ? 0
                   : em_fail(error,
                             "MPIR_CVAR_ENCRYPT_ALLREDUCE is \"%.80s\"; use one of auto, %s.",
                             *settings.allreduce, em_algorithm_names(family).text);
    *forced = NONE;
    for (const char *next = *settings.others; *next;) {
        char item[80];
        size_t length = strcspn(next, ",");
        *(char *)mempcpy(item, next, length < sizeof item ? length : sizeof item - 1) = '\0';
        if (read_item(item, family, forced, error) != 0)
            return -1;
        next += length + (next[length] == ',');
    }
    return 0;
}

static em_operation_kind kind_of(const em_element *element)
{
    em_type_class type = element->type_class;
    if (element->op_handle == EM_NO_HANDLE)
        return EM_ANY_OPERATION;
    if (em_is_user_op(element->op))
        return element->op == EM_OP_USER_COMMUTATIVE ? EM_USER_COMMUTATIVE
                                                     : EM_USER_NON_COMMUTATIVE;
    if (element->op == EM_OP_SUM && (type == EM_SIGNED || type == EM_UNSIGNED))
        return EM_INTEGER_SUM;
    if (element->op == EM_OP_SUM && (type == EM_REAL || type == EM_COMPLEX))
        return EM_FLOAT_SUM;
    return EM_OTHER_PREDEFINED;
}

static const em_rule *rule_for(const em_plan *plan, em_family family, size_t bytes)
{
    return em_table_find(table, family,
                         (em_table_key){(uint64_t)plan->comm->nodes,
                                        (uint64_t)plan->comm->most_on_a_node, bytes,
                                        kind_of(&plan->input.element)});
}

static int find_forced(em_family family, em_algorithm_id *forced)
{
    em_error error;
    return em_select_forced(family, forced, &error) == 0 ? 0 : em_runtime_error(error.text);
}

int em_select(const em_plan *plan, em_family family, size_t bytes, em_algorithm_id *algorithm)
{
    int error = find_forced(family, algorithm);
    if (*algorithm == NONE)
        *algorithm = rule_for(plan, family, bytes)->algorithm;
    return !error && *algorithm == EM_MPICH && bytes > 0 ? EM_NOT_SERVED : error;
}

/* Bundles serve the sizes before the first rule for anything else, and loans begin with the first
 * rule for them. So a job that is large enough for MPICH's relays has no bundles, which would go to
 * every node even if few blocks do. */
static em_block_limits limits_in_table(const em_plan *plan, em_family family)
{
    em_block_limits limits = {0, SIZE_MAX};
    for (size_t size = 1; size != 0;) {
        const em_rule *rule = rule_for(plan, family, size);
        if (em_limits_of(rule->algorithm).least_lent == 0)
            return (em_block_limits){limits.most_bundled, size};
        if (rule->algorithm == EM_BUNDLED && size == limits.most_bundled + 1)
            limits.most_bundled = rule->limit.bytes;
        size = rule->limit.bytes + 1;
    }
    return limits;
}

int em_plan_by_block_size(em_plan *plan, em_family family)
{
    em_algorithm_id forced;
    int error = find_forced(family, &forced);
    if (error || forced == EM_MPICH)
        return error ? error : EM_NOT_SERVED;
    em_block_limits limits = forced == NONE ? limits_in_table(plan, family) : em_limits_of(forced);
    /* Leaders would pass on the blocks of nobody but themselves. */
    if (plan->comm->most_on_a_node == 1)
        limits.most_bundled = 0;
    em_plan_deliveries(plan, limits, EM_SIZES_DIFFER);
    return 0;
}

static em_algorithm_id in_rank_order(const em_plan *plan, em_algorithm_id id, const char **reason)
{
    const em_algorithm *algorithm = &em_algorithms[id];
    if (algorithm->grouping != EM_ALL_RANKS && !em_nodes_may_combine(plan)) {
        bool is_for_small =
            algorithm->grouping == EM_ONE_LEADER && algorithm->pattern != em_pattern_halving;
        *reason = "the operation is not commutative and a host's ranks are not consecutive";
        return is_for_small ? EM_RD : EM_RS;
    }
    if (algorithm->pattern == em_pattern_ring &&
        plan->input.element.op == EM_OP_USER_NON_COMMUTATIVE) {
        *reason = "the operation is not commutative";
        return algorithm->grouping == EM_ALL_RANKS ? EM_RS : EM_ML_RS;
    }
    return id;
}

em_method em_method_in_rank_order(const em_plan *plan, em_algorithm_id id)
{
    const char *reason;
    /* Between nodes, gathering needs the protection that combines what it has gathered. */
    if (id == EM_SL_A && plan->comm->nodes > 1)
        id = EM_SL_RD;
    const em_algorithm *algorithm = &em_algorithms[in_rank_order(plan, id, &reason)];
    return (em_method){algorithm->grouping, algorithm->pattern, NULL};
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
    size_t bytes = plan->input.bytes.count;
    em_algorithm_id used;
    int error = em_select(plan, EM_ALLREDUCE_FAMILY, bytes, &used);
    if (error)
        return error;
    plan->choice = (em_choice){.asked = em_algorithms[used].name};
    for (;;) {
        used = in_rank_order(plan, used, &plan->choice.reason);
        const char *refusal = try_algorithm(plan, &em_algorithms[used], method);
        if (!refusal)
            break;
        plan->choice.reason = refusal;
        used = rule_for(plan, EM_ALLREDUCE_FAMILY, bytes)->algorithm;
        if (used == EM_HEAR)
            used = EM_ML_RS;
    }
    plan->choice.used = em_algorithms[used].name;
    return 0;
}
