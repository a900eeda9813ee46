/* What `empich tune` decides from made-up timings, and the rules that it then writes. */
#include "../support/check.h"
#include "tools/tune/field.c" /* NOLINT(bugprone-suspicious-include) */
#include "tools/tune/race.c"  /* NOLINT(bugprone-suspicious-include) */
#include "tools/tune/rules.c" /* NOLINT(bugprone-suspicious-include) */

#include <string.h>

enum { TRIES = 1000 };

/* The algorithms are numbered from 0, the incumbent. */
typedef struct {
    double times[4];
    double noise; /* each timing is up to this much longer, as a fraction */
    double drift; /* and this much longer than the one before */
    int stalled;  /* the timing, counted from 1, that takes 50 times as long */
    int timings, timings_of[4];
} machine;

static double made_up(em_algorithm_id algorithm, void *context)
{
    static unsigned short seed[3] = {1, 2, 3};
    machine *it = context;
    it->timings_of[algorithm]++;
    it->timings++;
    return it->times[algorithm] * (1 + it->noise * erand48(seed)) *
           pow(1 + it->drift, it->timings) * (it->timings == it->stalled ? 50 : 1);
}

static em_verdict race_on(machine *it)
{
    em_field field = {{0, 1, 2, 3}, 0};
    while (field.count < 4 && it->times[field.count] > 0)
        field.count++;
    return em_race(&field, made_up, it);
}

static void expect_winner(machine it, unsigned winner)
{
    em_verdict verdict = race_on(&it);
    CHECK(verdict.winner == winner && !verdict.is_too_noisy);
}

static void quiet_races(void)
{
    expect_winner((machine){.times = {1, 2, 0.9, 0.7}}, 3);
    expect_winner((machine){.times = {1, 0.5, 0.6}}, 1);
    expect_winner((machine){.times = {1, 0.94}}, 1);
    expect_winner((machine){.times = {1, 0.97, 1, 1.2}}, 0);
    expect_winner((machine){.times = {1, 1, 1}, .drift = -0.01}, 0);

    machine alone = {.times = {1}}, clear = {.times = {1, 0.8, 3}};
    CHECK(race_on(&alone).winner == 0 && alone.timings == 0);
    CHECK(race_on(&clear).winner == 1 && clear.timings_of[1] == 3 && clear.timings_of[2] == 2);
}

static void one_stall_decides_nothing(void)
{
    for (int stalled = 1; stalled <= 9; stalled++) {
        expect_winner((machine){.times = {1, 1.02, 1.1}, .stalled = stalled}, 0);
        expect_winner((machine){.times = {1, 0.7, 1.1}, .stalled = stalled}, 1);
    }
}

typedef struct {
    int changed, too_noisy, timings;
} totals;

static totals race_often(machine model)
{
    totals sums = {0};
    for (int i = 0; i < TRIES; i++) {
        machine it = model;
        em_verdict verdict = race_on(&it);
        CHECK(!verdict.is_too_noisy ||
              (verdict.winner == 0 && it.timings_of[0] == EM_RACE_MOST_ROUNDS));
        CHECK(it.timings_of[0] <= EM_RACE_MOST_ROUNDS);
        sums.changed += verdict.winner != 0;
        sums.too_noisy += verdict.is_too_noisy;
        sums.timings += it.timings;
    }
    return sums;
}

static void noisy_races(void)
{
    totals close = race_often((machine){.times = {1, 0.88}, .noise = 0.15});
    totals clear = race_often((machine){.times = {1, 0.4}, .noise = 0.15});
    CHECK(close.changed > 0.95 * TRIES && clear.changed == TRIES);
    CHECK(close.timings > 1.3 * clear.timings);

    totals equal = race_often((machine){.times = {1, 1}, .noise = 1});
    CHECK(equal.changed < 0.04 * TRIES && equal.too_noisy > 0.7 * TRIES);
    CHECK(race_often((machine){.times = {1, 1.2}, .noise = 1}).changed < 0.005 * TRIES);
}

static void expect_field(em_family family, uint64_t hosts, uint64_t ranks, em_algorithm_id usual,
                         const char *names)
{
    em_field field =
        em_tune_field(family, (em_table_key){.nodes = hosts, .ranks_per_node = ranks}, usual);
    char text[200] = "";
    for (int i = 0; i < field.count; i++)
        sprintf(text + strlen(text), i ? " %s" : "%s", em_algorithms[field.algorithms[i]].name);
    CHECK(strcmp(text, names) == 0);
}

static void fields(void)
{
    const em_family allreduce = EM_ALLREDUCE_FAMILY;
    expect_field(allreduce, 4, 2, EM_ML_RS, "ml-rs rd sl-rd sl-a rs sl-rs ring ml-rd ml-ring");
    expect_field(allreduce, 4, 1, EM_ML_RD, "ml-rd sl-a ml-rs ml-ring");
    expect_field(allreduce, 2, 1, EM_SL_RD, "sl-rd sl-a ml-rs");
    expect_field(allreduce, 1, 4, EM_SL_A, "sl-a rd sl-rd rs ring ml-rs");
    expect_field(EM_BARRIER_FAMILY, 2, 2, EM_SL_A, "sl-a");
    expect_field(EM_BARRIER_FAMILY, 1, 2, EM_SL_A, "sl-a sl-rd");
    expect_field(EM_REDUCE_FAMILY, 4, 1, EM_ML_TREE, "ml-tree");
    expect_field(EM_ALLTOALL_FAMILY, 4, 1, EM_DIRECT, "direct bundled mpich");

    /* No algorithm is skipped in favour of one that the family lacks. */
    for (em_family family = 0; family < EM_FAMILY_COUNT; family++) {
        for (em_algorithm_id id = 0; id < EM_ALGORITHM_COUNT; id++) {
            for (uint64_t n = 0; em_family_has(family, id) && n < 9; n++) {
                em_table_key layout = {.nodes = 1 + n / 3, .ranks_per_node = 1 + n % 3};
                em_algorithm_id same = in_effect(family, layout, id);
                CHECK(em_family_has(family, same) && in_effect(family, layout, same) == same);
            }
        }
    }
}

#define UP_TO(bytes, algorithm)                                                                    \
    {                                                                                              \
        EM_ALLREDUCE_FAMILY, {EM_NO_LIMIT, EM_NO_LIMIT, bytes, EM_ANY_OPERATION}, algorithm        \
    }

/* `expected` gives each rule's operation, largest size and algorithm. */
static void expect_rules(const em_winners *winners, int count, const char *expected)
{
    em_rule usual[] = {UP_TO(50, EM_RD), UP_TO(EM_NO_LIMIT, EM_RS)};
    em_table table = {0}, built_in = {.rules = usual, .count = 2};
    em_tune_add_rules(&table, &built_in, EM_ALLREDUCE_FAMILY,
                      (em_table_key){.nodes = 4, .ranks_per_node = 2}, winners, count);
    char text[400] = "";
    for (const em_rule *rule = table.rules; rule < table.rules + table.count; rule++) {
        CHECK(rule->limit.nodes == 4 && rule->limit.ranks_per_node == 2);
        sprintf(text + strlen(text), "%c %lld %s;", "*if"[rule->limit.operation],
                (long long)rule -> limit.bytes, em_algorithms[rule->algorithm].name);
    }
    free(table.rules);
    CHECK(strcmp(text, expected) == 0);
}

static void rules(void)
{
    const em_algorithm_id keep = EM_KEEP_BUILT_IN;
    expect_rules((em_winners[]){{.bytes = 10, keep}, {.bytes = 1000, keep}}, 2,
                 "* 50 rd;* 2000 rs;");
    expect_rules((em_winners[]){{.bytes = 10, keep}, {.bytes = 1000, EM_RING}}, 2,
                 "* 50 rd;* 100 rs;* 2000 ring;");
    expect_rules((em_winners[]){{.bytes = 4, EM_RING}, {.bytes = 1 << 20, keep}}, 2,
                 "* 2048 ring;* -1 rs;");
    expect_rules(
        (em_winners[]){{.bytes = 4, keep}, {100, keep, true, false}, {.bytes = 400, EM_RING}}, 3,
        "i 20 rd;i 200 hear;* 50 rd;* 200 rs;* 800 ring;");
}

int main(void)
{
    quiet_races();
    one_stall_decides_nothing();
    noisy_races();
    fields();
    rules();
    return 0;
}
