#include "tools/tune/rules.h"

#include "tools/cli.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* From this size on, time is in proportion to bytes, so the last winner serves all larger sizes. */
#define LARGE_BYTES (1 << 20)

static bool continues(const em_rule *last, const em_rule *next)
{
    return last->family == next->family && last->algorithm == next->algorithm &&
           last->limit.nodes == next->limit.nodes &&
           last->limit.ranks_per_node == next->limit.ranks_per_node &&
           last->limit.operation == next->limit.operation;
}

static void add_rule(em_table *table, em_rule rule)
{
    if (table->count > 0 && continues(&table->rules[table->count - 1], &rule))
        table->count--;
    table->rules = reallocarray(table->rules, table->count + 1, sizeof rule);
    if (!table->rules) {
        fputs("empich tune: out of memory\n", stderr);
        exit(EM_EXIT_FAILED);
    }
    table->rules[table->count++] = rule;
}

/* A table cannot leave a gap, so the built-in rules for the sizes above `done` are copied. */
static void add_built_in_rules(em_table *table, const em_table *built_in, em_rule rule,
                               uint64_t done)
{
    for (uint64_t end = rule.limit.bytes; done < end; done = rule.limit.bytes) {
        rule.limit.bytes = done + 1;
        const em_rule *found = em_table_find(built_in, rule.family, rule.limit);
        rule.algorithm = found->algorithm;
        rule.limit.bytes = MIN(found->limit.bytes, end);
        add_rule(table, rule);
    }
}

/* A winner's range ends halfway to the next size, on a logarithmic scale. */
static uint64_t end_of_range(const em_winners *winners, int count, int i)
{
    if (i + 1 < count)
        return (uint64_t)sqrt((double)winners[i].bytes * (double)winners[i + 1].bytes);
    return winners[i].bytes >= LARGE_BYTES ? EM_NO_LIMIT : 2 * winners[i].bytes;
}

static bool hear_wins(const em_winners *winners, em_operation_kind kind)
{
    return (kind == EM_INTEGER_SUM && winners->hear_for_integers) ||
           (kind == EM_FLOAT_SUM && winners->hear_for_floats);
}

void em_tune_add_rules(em_table *table, const em_table *built_in, em_family family,
                       em_table_key layout, const em_winners *winners, int count)
{
    const em_operation_kind kinds[] = {EM_INTEGER_SUM, EM_FLOAT_SUM, EM_ANY_OPERATION};
    for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++) {
        int needed = count;
        while (kinds[k] != EM_ANY_OPERATION && needed && !hear_wins(&winners[needed - 1], kinds[k]))
            needed--;
        layout.operation = kinds[k];
        layout.bytes = 0;
        for (int i = 0; i < needed; i++) {
            uint64_t done = layout.bytes;
            layout.bytes = end_of_range(winners, count, i);
            em_rule rule = {family, layout,
                            hear_wins(&winners[i], kinds[k]) ? EM_HEAR : winners[i].any};
            if (rule.algorithm == EM_KEEP_BUILT_IN)
                add_built_in_rules(table, built_in, rule, done);
            else
                add_rule(table, rule);
        }
    }
}
