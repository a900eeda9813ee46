#include "mpi/coll/encrypted/tuning/table.h"

#include <errno.h>
#include <inttypes.h>
#include <json.h>
#include <stdlib.h>
#include <string.h>

#include "mpi/coll/encrypted/tuning/table_builtin.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define LIMIT_COUNT 3

const char *const em_operation_kind_names[EM_OPERATION_KIND_COUNT] = {
    "any", "integer-sum", "float-sum", "other-predefined", "user", "non-commutative",
};

static const char *const limit_names[LIMIT_COUNT] = {"max_nodes", "max_ranks_per_node",
                                                     "max_bytes"};

static const em_table_key no_limits = {EM_NO_LIMIT, EM_NO_LIMIT, EM_NO_LIMIT, EM_ANY_OPERATION};

static uint64_t *limit_at(em_table_key *key, int index)
{
    uint64_t *limits[LIMIT_COUNT] = {&key->nodes, &key->ranks_per_node, &key->bytes};
    return limits[index];
}

/* As JSON, so that control characters in a bad file reach the terminal escaped. */
static const char *shown(struct json_object *value)
{
    return json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
}

static const char *text_of(struct json_object *value)
{
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

static int unknown_key(const char *key, const char *known, em_error *error)
{
    struct json_object *name = json_object_new_string(key);
    em_fail(error, "unknown key %.80s; the keys are %s and comment", shown(name), known);
    json_object_put(name);
    return -1;
}

static int parse_operation(em_rule *rule, struct json_object *value, em_error *error)
{
    for (int kind = 0; kind < EM_OPERATION_KIND_COUNT; kind++) {
        if (em_name_matches(text_of(value), em_operation_kind_names[kind])) {
            rule->limit.operation = (em_operation_kind)kind;
            return 0;
        }
    }
    return em_fail(error,
                   "unknown operation %.80s; use any, integer-sum, float-sum, other-predefined, "
                   "user or non-commutative",
                   shown(value));
}

static int parse_field(em_rule *rule, const char *key, struct json_object *value, em_error *error)
{
    if (em_name_matches(key, "comment") || em_name_matches(key, "collective"))
        return 0;
    if (em_name_matches(key, "operation"))
        return parse_operation(rule, value, error);
    if (em_name_matches(key, "algorithm")) {
        rule->algorithm = em_algorithm_named(rule->family, text_of(value));
        return rule->algorithm != EM_ALGORITHM_COUNT
                   ? 0
                   : em_fail(error, "unknown algorithm %.80s; for %s, use one of %s", shown(value),
                             em_family_name(rule->family), em_algorithm_names(rule->family).text);
    }
    for (int i = 0; i < LIMIT_COUNT; i++) {
        if (!em_name_matches(key, limit_names[i]))
            continue;
        if (!json_object_is_type(value, json_type_int) || json_object_get_int64(value) < 1)
            return em_fail(error, "%s is %.80s; it must be a whole number, 1 or more",
                           limit_names[i], shown(value));
        *limit_at(&rule->limit, i) = (uint64_t)json_object_get_int64(value);
        return 0;
    }
    return unknown_key(
        key, "collective, algorithm, max_nodes, max_ranks_per_node, max_bytes, operation", error);
}

static int parse_family(em_rule *rule, struct json_object *object, int64_t version, em_error *error)
{
    json_object_object_foreach(object, key, value)
    {
        if (!em_name_matches(key, "collective"))
            continue;
        if (version == 1)
            return em_fail(error, "it names a collective, so \"version\" must be 2");
        if ((rule->family = em_family_named(text_of(value))) == EM_FAMILY_COUNT)
            return em_fail(error, "unknown collective %.80s; use one of %s", shown(value),
                           em_family_names().text);
    }
    return 0;
}

static int parse_rule(em_rule *rule, struct json_object *object, int64_t version, em_error *error)
{
    *rule = (em_rule){EM_ALLREDUCE_FAMILY, no_limits, EM_ALGORITHM_COUNT};
    if (!json_object_is_type(object, json_type_object))
        return em_fail(error, "it must be an object, such as {\"algorithm\": \"ml-rs\"}");
    if (parse_family(rule, object, version, error) != 0)
        return -1;
    json_object_object_foreach(object, key, value)
    {
        if (parse_field(rule, key, value, error) != 0)
            return -1;
    }
    if (rule->algorithm == EM_ALGORITHM_COUNT)
        return em_fail(error, "it needs an \"algorithm\", one of %s",
                       em_algorithm_names(rule->family).text);
    return 0;
}

static int parse_rules(em_table *table, struct json_object *list, int64_t version, em_error *error)
{
    if (!json_object_is_type(list, json_type_array) || json_object_array_length(list) == 0)
        return em_fail(error, "\"rules\" must be a list of at least one rule");
    table->count = json_object_array_length(list);
    table->rules = calloc(table->count, sizeof *table->rules);
    if (!table->rules)
        return em_fail(error, "out of memory");
    for (size_t i = 0; i < table->count; i++) {
        em_error cause;
        if (parse_rule(&table->rules[i], json_object_array_get_idx(list, i), version, &cause) != 0)
            return em_fail(error, "rule %zu: %s", i + 1, cause.text);
    }
    if (version == 1 && !em_table_key_fits(&table->rules[table->count - 1].limit, &no_limits))
        return em_fail(error,
                       "rule %zu: the last rule must fit every call; end the list with one that "
                       "has no conditions, such as {\"algorithm\": \"ml-rs\"}",
                       table->count);
    return 0;
}

static int parse_document(em_table *table, struct json_object *document, em_error *error)
{
    if (!json_object_is_type(document, json_type_object))
        return em_fail(error, "the table must be an object with \"version\" and \"rules\"");
    struct json_object *version = NULL, *rules = NULL;
    const char *stray = NULL;
    json_object_object_foreach(document, key, value)
    {
        if (em_name_matches(key, "version"))
            version = value;
        else if (em_name_matches(key, "rules"))
            rules = value;
        else if (!em_name_matches(key, "comment"))
            stray = key;
    }
    /* First, because another version may well have other keys. */
    int64_t number =
        json_object_is_type(version, json_type_int) ? json_object_get_int64(version) : 0;
    if (number < 1 || number > EM_TABLE_VERSION)
        return em_fail(error,
                       "\"version\" is %.80s, and this release reads versions 1 to %d; empich tune "
                       "writes a new table",
                       version ? shown(version) : "missing", EM_TABLE_VERSION);
    return stray ? unknown_key(stray, "version, rules", error)
                 : parse_rules(table, rules, number, error);
}

static int syntax_error(const char *text, size_t offset, const char *cause, em_error *error)
{
    size_t line = 1, line_start = 0;
    for (size_t i = 0; i < offset; i++) {
        if (text[i] == '\n') {
            line++;
            line_start = i + 1;
        }
    }
    return em_fail(error, "line %zu, column %zu: not valid JSON: %s", line, offset - line_start + 1,
                   cause);
}

int em_table_parse(em_table *table, const char *text, size_t size, em_error *error)
{
    *table = (em_table){0};
    if (size > EM_TABLE_MAX_FILE_BYTES)
        return em_fail(error, "it is larger than the limit of %d bytes", EM_TABLE_MAX_FILE_BYTES);
    if (memchr(text, '\0', size))
        return em_fail(error, "it holds zero bytes; save it as UTF-8 text");
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0) {
        text += mark;
        size -= mark;
    }

    struct json_tokener *reader = json_tokener_new();
    if (!reader)
        return em_fail(error, "out of memory");
    struct json_object *document = json_tokener_parse_ex(reader, text, (int)size);
    enum json_tokener_error outcome = json_tokener_get_error(reader);
    size_t end = json_tokener_get_parse_end(reader);
    int result;
    if (outcome == json_tokener_continue)
        result = syntax_error(text, end, "it ends too early", error);
    else if (outcome != json_tokener_success)
        result = syntax_error(text, end, json_tokener_error_desc(outcome), error);
    else if (end < size)
        result = syntax_error(text, end, "there is more text after the table", error);
    else
        result = parse_document(table, document, error);
    json_object_put(document);
    json_tokener_free(reader);
    if (result != 0)
        em_table_free(table);
    return result;
}

int em_table_read(em_table *table, const char *path, em_error *error)
{
    *table = (em_table){0};
    FILE *file = fopen(path, "re");
    if (!file)
        return em_fail(error, "%s: %s", path, strerror(errno));
    char *text = malloc(EM_TABLE_MAX_FILE_BYTES + 1);
    size_t size = text ? fread(text, 1, EM_TABLE_MAX_FILE_BYTES + 1, file) : 0;
    em_error cause;
    int result = !text || ferror(file) ? em_fail(&cause, "%s", strerror(errno))
                                       : em_table_parse(table, text, size, &cause);
    free(text);
    (void)fclose(file);
    return result == 0 ? 0 : em_fail(error, "%s: %s", path, cause.text);
}

static void append_family(em_table *to, const em_table *from, em_family family)
{
    for (size_t i = 0; i < from->count; i++) {
        if (from->rules[i].family == family)
            to->rules[to->count++] = from->rules[i];
    }
}

int em_table_complete(em_table *table, em_error *error)
{
    em_table builtin;
    if (em_table_parse(&builtin, em_builtin_table, strlen(em_builtin_table), error) != 0)
        return -1;
    em_table both = {.rules = calloc(table->count + builtin.count, sizeof(em_rule))};
    for (em_family family = 0; both.rules && family < EM_FAMILY_COUNT; family++) {
        both.first[family] = both.count;
        append_family(&both, table, family);
        append_family(&both, &builtin, family);
    }
    em_table_free(&builtin);
    em_table_free(table);
    *table = both;
    return both.rules ? 0 : em_fail(error, "out of memory");
}

static void write_rule(em_rule rule, FILE *out)
{
    fprintf(out, "    {\"collective\": \"%s\", ", em_family_name(rule.family));
    for (int i = 0; i < LIMIT_COUNT; i++) {
        if (*limit_at(&rule.limit, i) != EM_NO_LIMIT)
            fprintf(out, "\"%s\": %" PRIu64 ", ", limit_names[i], *limit_at(&rule.limit, i));
    }
    if (rule.limit.operation != EM_ANY_OPERATION)
        fprintf(out, "\"operation\": \"%s\", ", em_operation_kind_names[rule.limit.operation]);
    fprintf(out, "\"algorithm\": \"%s\"}", em_algorithms[rule.algorithm].name);
}

void em_table_write(const em_table *table, const char *comment, FILE *out)
{
    fprintf(out, "{\n  \"version\": %d,\n", EM_TABLE_VERSION);
    if (comment) {
        struct json_object *text = json_object_new_string(comment);
        fprintf(out, "  \"comment\": %s,\n", shown(text));
        json_object_put(text);
    }
    fputs("  \"rules\": [\n", out);
    for (size_t i = 0; i < table->count; i++) {
        write_rule(table->rules[i], out);
        fputs(i + 1 < table->count ? ",\n" : "\n", out);
    }
    fputs("  ]\n}\n", out);
}

void em_table_free(em_table *table)
{
    free(table->rules);
    *table = (em_table){0};
}
