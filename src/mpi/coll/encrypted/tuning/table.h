/* The tuning table, which `auto` asks for an algorithm. Reading and writing it need json-c.
 *
 *     {"version": 2, "rules": [
 *       {"max_nodes": 2, "max_ranks_per_node": 4, "max_bytes": 8192, "algorithm": "sl-rd"},
 *       {"operation": "integer-sum", "algorithm": "hear"},
 *       {"collective": "gather", "max_bytes": 4096, "algorithm": "bundled"}]}
 *
 * The first rule that fits a call decides, and the built-in rules follow a user's. A rule that
 * names no collective is for allreduce, and any other condition that is left out always holds. The
 * table and each rule may also hold a "comment".
 *
 * Version 1 names no collectives, and its last rule has no conditions. */
#ifndef EM_COLL_TABLE_H
#define EM_COLL_TABLE_H

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"
#include "mpi/coll/encrypted/tuning/algorithm.h"

#define EM_TABLE_VERSION 2
#define EM_TABLE_MAX_FILE_BYTES (1 << 20)
#define EM_NO_LIMIT UINT64_MAX

typedef enum {
    EM_ANY_OPERATION, /* in a rule; in a call, no operation */
    EM_INTEGER_SUM,
    EM_FLOAT_SUM,
    EM_OTHER_PREDEFINED,
    EM_USER_COMMUTATIVE,
    EM_USER_NON_COMMUTATIVE,
    EM_OPERATION_KIND_COUNT
} em_operation_kind;

extern const char *const em_operation_kind_names[EM_OPERATION_KIND_COUNT];

/* A call, or the largest call that a rule fits. Ranks per node are those of the fullest node. */
typedef struct {
    uint64_t nodes, ranks_per_node, bytes;
    em_operation_kind operation;
} em_table_key;

typedef struct {
    em_family family;
    em_table_key limit;
    em_algorithm_id algorithm;
} em_rule;

typedef struct {
    em_rule *rules; /* from malloc */
    size_t count;
    size_t first[EM_FAMILY_COUNT]; /* once it is complete, where each family's rules begin */
} em_table;

/* Each returns 0, or -1 with the place and the cause in `error` and nothing to free. */
EM_MUST_CHECK int em_table_parse(em_table *table, const char *text, size_t size, em_error *error);
EM_MUST_CHECK int em_table_read(em_table *table, const char *path, em_error *error);

/* Adds the built-in rules, so that every call finds one, and sorts all by family. */
EM_MUST_CHECK int em_table_complete(em_table *table, em_error *error);

/* Writes JSON, a rule to a line. Equal tables give equal text. `comment` may be NULL. The caller
 * checks the stream for errors. */
void em_table_write(const em_table *table, const char *comment, FILE *out);

void em_table_free(em_table *table);

static inline bool em_table_key_fits(const em_table_key *limit, const em_table_key *call)
{
    return call->nodes <= limit->nodes && call->ranks_per_node <= limit->ranks_per_node &&
           call->bytes <= limit->bytes &&
           (limit->operation == EM_ANY_OPERATION || limit->operation == call->operation);
}

/* For a table that is complete. */
static inline const em_rule *em_table_find(const em_table *table, em_family family,
                                           em_table_key call)
{
    const em_rule *rule = table->rules + table->first[family];
    while (!em_table_key_fits(&rule->limit, &call))
        rule++;
    return rule;
}

#endif
