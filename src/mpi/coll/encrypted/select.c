#include "mpi/coll/encrypted/select.h"

#include "crypto/kdf.h"
#include "mpi/coll/encrypted/hear.h"
#include "mpi/coll/encrypted/tuning/table.h"
#include "mpid/sealed/sealed.h"

#define SMALLEST_PIECE_BYTES 64

static const em_stage *const stages[] = {
    [EM_SEALED_EACH_HOP] = &em_stage_each_hop,
    [EM_SEALED_ONCE] = &em_stage_seal_once,
    [EM_MASKED] = &em_stage_hear,
};

static em_table table;

/* Returns false for an unknown name. An empty one, as from `export NAME=`, is auto. */
static bool read_setting(const em_algorithm **forced)
{
    const char *name = MPIR_CVAR_ENCRYPT_ALLREDUCE;
    *forced = NULL;
    return em_name_matches(name, "auto") || (*forced = em_algorithm_named(name)) ||
           em_name_matches(name, "");
}

static em_error unknown_name(void)
{
    em_error error;
    em_fail(&error, "MPIR_CVAR_ENCRYPT_ALLREDUCE is \"%.80s\"; use one of auto, %s.",
            MPIR_CVAR_ENCRYPT_ALLREDUCE, em_algorithm_names().text);
    return error;
}

const em_algorithm *em_select_forced(void)
{
    const em_algorithm *forced;
    read_setting(&forced);
    return forced;
}

/* Of the rules and not of the file, so copies that were saved differently still agree. */
static void agree_on_table(void)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (out)
        em_table_write(&table, NULL, out);
    if (!out || fclose(out) != 0)
        em_abort("out of memory for the tuning table.");
    uint8_t digest[EM_HASH_BYTES];
    em_hash(digest, text, size, "", 0);
    MPL_direct_free(text);
    char value[] = "rules with digest 0123456789abcdef";
    for (size_t i = 0; i < 8; i++)
        snprintf(value + strlen("rules with digest ") + 2 * i, 3, "%02x", digest[i]);
    em_agree_on("MPIR_CVAR_ENCRYPT_TUNING_FILE", value);
}

static void load_table(void)
{
    const char *path = MPIR_CVAR_ENCRYPT_TUNING_FILE;
    em_error error;
    if ((path[0] ? em_table_read(&table, path, &error)
                 : em_table_parse(&table, em_builtin_table, strlen(em_builtin_table), &error)) != 0)
        em_abort("bad tuning table %s. Mend it, or unset MPIR_CVAR_ENCRYPT_TUNING_FILE to use the "
                 "built-in one.",
                 error.text);
    agree_on_table();
    em_report_fact("table", path[0] ? path : "built-in");
    em_report_fact("table_why", path[0] ? "MPIR_CVAR_ENCRYPT_TUNING_FILE names it"
                                        : "MPIR_CVAR_ENCRYPT_TUNING_FILE is not set");
}

static void check_piece_size(void)
{
    int size = MPIR_CVAR_ENCRYPT_PIECE_SIZE;
    if (size != 0 && (size < SMALLEST_PIECE_BYTES || (size_t)size > EM_SLOT_BYTES))
        em_abort("MPIR_CVAR_ENCRYPT_PIECE_SIZE is %d; use %d to %zu bytes, or 0 for the default.",
                 size, SMALLEST_PIECE_BYTES, EM_SLOT_BYTES);
    char value[16];
    snprintf(value, sizeof value, "%d", size);
    em_agree_on("MPIR_CVAR_ENCRYPT_PIECE_SIZE", value);
}

void em_select_init(void)
{
    const em_algorithm *forced;
    if (!read_setting(&forced))
        em_abort("%s", unknown_name().text);
    em_agree_on("MPIR_CVAR_ENCRYPT_ALLREDUCE", forced ? forced->name : "auto");
    check_piece_size();
    load_table();
}

void em_select_finalize(void)
{
    em_table_free(&table);
}

static em_operation_kind kind_of(const em_element *element)
{
    if (!HANDLE_IS_BUILTIN(element->op))
        return MPIR_Op_is_commutative(element->op) ? EM_USER_COMMUTATIVE : EM_USER_NON_COMMUTATIVE;
    em_type_class type = element->op == MPI_SUM ? em_type_class_of(element->type) : EM_OTHER_TYPE;
    if (type == EM_OTHER_TYPE)
        return EM_OTHER_PREDEFINED;
    return type == EM_SIGNED || type == EM_UNSIGNED ? EM_INTEGER_SUM : EM_FLOAT_SUM;
}

static void replace(em_choice *choice, int algorithm, const char *reason)
{
    choice->used = &em_algorithms[algorithm];
    choice->reason = reason;
}

static void keep_rank_order(const em_comm *comm, em_choice *choice)
{
    const em_algorithm *used = choice->used;
    if (used->grouping != EM_ALL_RANKS && !comm->has_nodes_in_rank_order) {
        bool is_for_small = used->grouping == EM_ONE_LEADER && used->pattern != em_pattern_halving;
        replace(choice, is_for_small ? EM_RD : EM_RS,
                "the operation is not commutative and a host's ranks are not consecutive");
    } else if (used->pattern == em_pattern_ring) {
        replace(choice, used->grouping == EM_ALL_RANKS ? EM_RS : EM_ML_RS,
                "the operation is not commutative");
    }
}

/* Returns NULL, or why the algorithm cannot serve. */
static const char *plan(em_operation *operation, const em_algorithm *algorithm)
{
    em_operation_plan(operation, algorithm->grouping, algorithm->pattern,
                      stages[algorithm->protection], -1);
    if (operation->count == 0)
        operation->stage = &em_stage_each_hop;
    return operation->stage->plan ? operation->stage->plan(operation) : NULL;
}

int em_select(em_operation *operation)
{
    const em_comm *comm = operation->comm;
    em_choice *choice = &operation->choice;
    if (!read_setting(&choice->asked))
        return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                    MPI_ERR_OTHER, "**fail", "**fail %s", unknown_name().text);
    em_table_key call = {(uint64_t)comm->nodes, (uint64_t)comm->most_on_a_node,
                         operation->count * operation->element.size, kind_of(&operation->element)};
    if (!choice->asked)
        choice->asked = em_table_find(&table, call);
    choice->used = choice->asked;
    for (;;) {
        if (call.operation == EM_USER_NON_COMMUTATIVE)
            keep_rank_order(comm, choice);
        const char *refusal = plan(operation, choice->used);
        if (!refusal)
            return MPI_SUCCESS;
        const em_algorithm *tabled = em_table_find(&table, call);
        replace(choice, tabled->protection == EM_MASKED ? EM_ML_RS : (int)(tabled - em_algorithms),
                refusal);
    }
}
