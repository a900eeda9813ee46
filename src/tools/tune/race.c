#include "tools/tune/race.h"

#include <math.h>
#include <stdlib.h>

/* Times are held as logarithms, so these are ratios: about 5%, and 1.5. */
#define MARGIN 0.05
#define HOPELESS 0.4

enum { INCUMBENT, NOBODY = -1, FEWEST_ROUNDS = 3, ROUNDS_PER_OUTLIER = 6 };

typedef struct {
    double times[EM_ALGORITHM_COUNT][EM_RACE_MOST_ROUNDS];
    bool is_out[EM_ALGORITHM_COUNT];
    int count, rounds;
} standings;

/* How much time one algorithm saves over another, and the least and most that it may truly be. */
typedef struct {
    double likely, least, most;
} gain;

static int compare_doubles(const void *a, const void *b)
{
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* A 99% confidence interval for the trimmed mean of the rounds' differences. */
static gain gain_of(const standings *race, int runner, int other)
{
    static const double student[] = {[3] = 9.92, 5.84, 4.60, 4.03, 3.71, 3.50, 3.36};
    double gains[EM_RACE_MOST_ROUNDS];
    for (int i = 0; i < race->rounds; i++)
        gains[i] = race->times[other][i] - race->times[runner][i];
    qsort(gains, (size_t)race->rounds, sizeof *gains, compare_doubles);

    int first = race->rounds / ROUNDS_PER_OUTLIER, kept = race->rounds - 2 * first;
    double mean = 0, squares = 0;
    for (int i = first; i < first + kept; i++)
        mean += gains[i] / kept;
    for (int i = 0; i < race->rounds; i++)
        squares += pow(fmin(fmax(gains[i], gains[first]), gains[first + kept - 1]) - mean, 2);
    double doubt = student[kept] * sqrt(squares / (kept * (kept - 1)));
    return (gain){mean, mean - doubt, mean + doubt};
}

/* A gain that is known to within the margin is either proven or ruled out. */
static bool is_proven(gain it)
{
    return it.likely >= MARGIN && it.least > 0;
}

static bool is_ruled_out(gain it)
{
    return !is_proven(it) && it.most < 2 * MARGIN;
}

/* The fastest of those that have beaten the incumbent, or else the incumbent. */
static int find_leader(const standings *race)
{
    int leader = INCUMBENT;
    for (int i = INCUMBENT + 1; i < race->count; i++) {
        if (!race->is_out[i] && is_proven(gain_of(race, i, INCUMBENT)) &&
            gain_of(race, i, leader).likely > 0)
            leader = i;
    }
    return leader;
}

/* Far behind one and the same rival in every round. That needs no statistics. */
static bool is_hopeless(const standings *race, int runner)
{
    for (int rival = 0; rival < race->count; rival++) {
        int lost = 0;
        for (int i = 0; !race->is_out[rival] && i < race->rounds; i++)
            lost += race->times[runner][i] - race->times[rival][i] > HOPELESS;
        if (lost == race->rounds)
            return true;
    }
    return false;
}

/* Drops the challengers that cannot win. Returns how many are left beside the leader. */
static int thin_out(standings *race, int leader)
{
    int left = 0;
    for (int i = INCUMBENT + 1; i < race->count; i++) {
        if (race->is_out[i] || i == leader)
            continue;
        race->is_out[i] = (race->rounds > 1 && is_hopeless(race, i)) ||
                          (leader != NOBODY && is_ruled_out(gain_of(race, i, leader)));
        left += !race->is_out[i];
    }
    return left;
}

/* Every other round runs backwards, so that a steady drift favours nobody. */
static void run_round(standings *race, const em_field *field, em_timer *timer, void *context)
{
    for (int turn = 0; turn < race->count; turn++) {
        int i = race->rounds % 2 ? race->count - 1 - turn : turn;
        if (!race->is_out[i])
            race->times[i][race->rounds] = log(timer(field->algorithms[i], context));
    }
    race->rounds++;
}

em_verdict em_race(const em_field *field, em_timer *timer, void *context)
{
    standings race = {.count = field->count};
    int leader = NOBODY, rivals = field->count - 1;
    while (rivals > 0 && race.rounds < EM_RACE_MOST_ROUNDS) {
        run_round(&race, field, timer, context);
        leader = race.rounds < FEWEST_ROUNDS ? NOBODY : find_leader(&race);
        rivals = thin_out(&race, leader);
    }
    return (em_verdict){field->algorithms[leader == NOBODY ? INCUMBENT : leader],
                        leader == INCUMBENT && rivals > 0};
}
