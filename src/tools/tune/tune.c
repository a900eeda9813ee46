/* The command line of `empich tune`, and its walk over layouts, collectives and sizes. */
#include "tools/tune/tune.h"

#include "tools/cli.h"
#include "tools/library.h"
#include "tools/tune/field.h"
#include "tools/tune/output.h"
#include "tools/tune/rules.h"
#include "tools/tune/timing.h"

#include <getopt.h>
#include <stdlib.h>
#include <time.h>

#define COMMAND "tune"
#define DEFAULT_SIZES "8,256,2K,8K,32K,128K,512K,2M,8M"
#define DEFAULT_SECONDS 0.005

enum { LAYOUT_STEP = 4, MAX_STEPS = 20, BAR_WIDTH = 30, SLEEP_NANOSECONDS = 20 * 1000 * 1000 };

/* What became of a family's races. */
typedef struct {
    int races, changed, too_noisy;
} tally;

typedef struct {
    const char *output;
    bool skips[EM_FAMILY_COUNT];
    size_t sizes[EM_CLI_MAX_ITEMS];
    int size_count;
    double seconds;
    bool allows_hear, quiet;

    int rank;
    em_location place;
    em_table built_in;

    /* These count on rank 0, which is in every layout. */
    int steps_done, step_count;
    tally tallies[EM_FAMILY_COUNT];
    em_table table;
} tuning;

static _Noreturn void show_help(void)
{
    puts("Usage: mpiexec ... empich tune -o FILE [OPTION]...\n"
         "Race the algorithms of each collective on this job's layout and on smaller ones, and\n"
         "write a table for MPIR_CVAR_ENCRYPT_TUNING_FILE.\n\n"
         "  -o, --output FILE       where to write the table\n"
         "  -c, --collectives LIST  which to tune (default all)\n"
         "  -s, --sizes LIST        bytes of the largest buffer; a range such as 1K..1M doubles\n"
         "                          from its start (default " DEFAULT_SIZES ")\n"
         "  -T, --time SECONDS      for each timing (default 0.005)\n"
         "      --hear              let allreduce use hear, which rounds differently\n"
         "  -q, --quiet             show no progress bar\n"
         "  -h, --help              show this text\n");
    printf("Collectives: %s\n", em_family_names().text);
    exit(em_cli_finish(EM_EXIT_OK));
}

static void read_collectives(tuning *tune, char *text)
{
    char *names[EM_CLI_MAX_ITEMS];
    for (em_family family = 0; family < EM_FAMILY_COUNT; family++)
        tune->skips[family] = true;
    for (int i = 0, count = em_cli_split(COMMAND, text, names); i < count; i++) {
        em_family family = em_family_named(names[i]);
        if (family == EM_FAMILY_COUNT)
            em_cli_refuse(COMMAND, "unknown collective '%s'; use any of %s", names[i],
                          em_family_names().text);
        tune->skips[family] = false;
    }
}

static int compare_sizes(const void *a, const void *b)
{
    size_t x = *(const size_t *)a;
    size_t y = *(const size_t *)b;
    return (x > y) - (x < y);
}

static void read_options(tuning *tune, int argc, char **argv)
{
    enum { HEAR_OPTION = 256 };
    static const struct option known[] = {{"output", required_argument, NULL, 'o'},
                                          {"sizes", required_argument, NULL, 's'},
                                          {"time", required_argument, NULL, 'T'},
                                          {"quiet", no_argument, NULL, 'q'},
                                          {"collectives", required_argument, NULL, 'c'},
                                          {"hear", no_argument, NULL, HEAR_OPTION},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    char default_sizes[] = DEFAULT_SIZES;
    char *sizes = default_sizes;
    for (int code = 0; (code = getopt_long(argc, argv, ":o:c:s:T:qh", known, NULL)) != -1;) {
        if (code == 'o')
            tune->output = optarg;
        else if (code == 'c')
            read_collectives(tune, optarg);
        else if (code == HEAR_OPTION)
            tune->allows_hear = true;
        else if (code == 's')
            sizes = optarg;
        else if (code == 'T')
            tune->seconds = em_cli_read_seconds(COMMAND, optarg);
        else if (code == 'q')
            tune->quiet = true;
        else if (code == 'h')
            show_help();
        else
            em_cli_refuse_option(COMMAND, code, argv);
    }
    if (optind < argc)
        em_cli_refuse(COMMAND, "unexpected '%s'; the table's name goes after -o", argv[optind]);
    if (!tune->output || !*tune->output)
        em_cli_refuse(COMMAND, "say where to write the table, with -o FILE");
    tune->size_count = em_cli_read_sizes(COMMAND, sizes, tune->sizes);
    qsort(tune->sizes, (size_t)tune->size_count, sizeof *tune->sizes, compare_sizes);
    if (tune->sizes[0] == 0)
        em_cli_refuse(COMMAND, "there is nothing to time in 0 bytes; start the sizes at 1");
    if (tune->allows_hear && tune->skips[EM_ALLREDUCE_FAMILY])
        em_cli_refuse(COMMAND, "--hear is for allreduce; add that to --collectives");
}

/* Not only on a terminal: under mpiexec, standard error is always a pipe. */
static void show_progress(const tuning *tune)
{
    if (tune->rank != 0 || tune->quiet || tune->step_count == 0)
        return;
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < BAR_WIDTH * tune->steps_done / tune->step_count ? '#' : '.';
    fprintf(stderr, "\rtuning [%s] %3d%%%s", bar, 100 * tune->steps_done / tune->step_count,
            tune->steps_done == tune->step_count ? "\n" : "");
}

/* Ranks outside the layout sleep, so that they take no processor time from those in it. */
static void sleep_until_all_are_done(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        nanosleep(&(struct timespec){.tv_nsec = SLEEP_NANOSECONDS}, NULL);
}

static em_algorithm_id race(tuning *tune, em_trial *trial, em_field field)
{
    em_verdict verdict = em_race(&field, em_tune_time, trial);
    tally *sums = &tune->tallies[trial->family];
    sums->races += field.count > 1;
    sums->changed += verdict.winner != field.algorithms[0];
    sums->too_noisy += verdict.is_too_noisy;
    return verdict.winner;
}

static em_winners find_winners(tuning *tune, em_trial trial, em_table_key call)
{
    em_algorithm_id usual = em_table_find(&tune->built_in, trial.family, call)->algorithm;
    em_algorithm_id best = race(tune, &trial, em_tune_field(trial.family, call, usual));
    em_winners winners = {.bytes = call.bytes, .any = best == usual ? EM_KEEP_BUILT_IN : best};
    if (tune->allows_hear && trial.family == EM_ALLREDUCE_FAMILY && call.nodes > 1) {
        const em_field duel = {{best, EM_HEAR}, 2};
        winners.hear_for_floats = race(tune, &trial, duel) == EM_HEAR;
        trial.element = EM_INT;
        winners.hear_for_integers = race(tune, &trial, duel) == EM_HEAR;
    }
    return winners;
}

/* The size by which a table knows a trial, whose blocks are whole doubles. */
static uint64_t bytes_in_table(const em_trial *trial)
{
    if (trial->family == EM_BARRIER_FAMILY)
        return EM_NO_LIMIT;
    int blocks = 1;
    if (em_family_has_blocks(trial->family))
        MPI_Comm_size(trial->comm, &blocks);
    return ((trial->bytes - 1) / (sizeof(double) * (size_t)blocks) + 1) * sizeof(double);
}

static void tune_family(tuning *tune, em_family family, MPI_Comm comm, em_table_key layout)
{
    em_winners winners[EM_CLI_MAX_ITEMS];
    int count = 0;
    for (int i = 0; i < tune->size_count; i++) {
        em_trial trial = {family, comm, tune->sizes[i], EM_DOUBLE, tune->seconds};
        layout.bytes = bytes_in_table(&trial);
        if (count == 0 || layout.bytes > winners[count - 1].bytes)
            winners[count++] = find_winners(tune, trial, layout);
        tune->steps_done++;
        show_progress(tune);
    }
    if (tune->rank == 0)
        em_tune_add_rules(&tune->table, &tune->built_in, family, layout, winners, count);
}

static void tune_layout(tuning *tune, int hosts, int ranks_per_host)
{
    MPI_Comm comm = MPI_COMM_NULL;
    bool inside = tune->place.host < hosts && tune->place.rank_on_host < ranks_per_host;
    MPI_Comm_split(MPI_COMM_WORLD, inside ? 0 : MPI_UNDEFINED, 0, &comm);
    if (inside) {
        em_table_key layout = {.nodes = (uint64_t)hosts,
                               .ranks_per_node = (uint64_t)ranks_per_host};
        for (em_family family = 0; family < EM_FAMILY_COUNT; family++) {
            if (!tune->skips[family])
                tune_family(tune, family, comm, layout);
        }
        MPI_Comm_free(&comm);
    }
    sleep_until_all_are_done();
}

/* `top`, and about a quarter of each number before, down to 1. Returns how many. */
static int list_steps(int top, int steps[MAX_STEPS])
{
    int count = 0;
    for (int step = top; step > 1; step = (step + LAYOUT_STEP - 1) / LAYOUT_STEP)
        steps[count++] = step;
    steps[count++] = 1;
    return count;
}

/* Smallest first, because the first rule that fits a call decides. */
static void tune_layouts(tuning *tune)
{
    int hosts[MAX_STEPS];
    int ranks[MAX_STEPS];
    int host_steps = list_steps(tune->place.hosts, hosts);
    int rank_steps = list_steps(tune->place.most_ranks_on_host, ranks);
    for (em_family family = 0; family < EM_FAMILY_COUNT; family++)
        tune->step_count +=
            tune->skips[family] ? 0 : (host_steps * rank_steps - 1) * tune->size_count;
    show_progress(tune);
    for (int h = host_steps - 1; h >= 0; h--)
        for (int r = rank_steps - 1; r >= 0; r--)
            if (hosts[h] > 1 || ranks[r] > 1)
                tune_layout(tune, hosts[h], ranks[r]);
}

static void show_tallies(const tuning *tune)
{
    tally all = {0};
    printf("%-15s %6s %8s %10s\n", "collective", "races", "changed", "too noisy");
    for (em_family family = 0; family < EM_FAMILY_COUNT; family++) {
        const tally *it = &tune->tallies[family];
        if (!tune->skips[family])
            printf("%-15s %6d %8d %10d\n", em_family_name(family), it->races, it->changed,
                   it->too_noisy);
        all.races += it->races;
        all.too_noisy += it->too_noisy;
    }
    if (all.too_noisy)
        printf("The machine was too noisy to decide %d of %d races, so those keep the built-in "
               "choice.\nUse idle hosts, or a longer --time.\n",
               all.too_noisy, all.races);
}

static int save(tuning *tune, em_error *error)
{
    char comment[128];
    snprintf(comment, sizeof comment, "Measured by empich tune up to %d x %d (hosts x ranks).",
             tune->place.hosts, tune->place.most_ranks_on_host);
    if (em_tune_save(&tune->table, comment, tune->output, error) != 0)
        return -1;
    show_tallies(tune);
    printf("Wrote %s. To use it, set MPIR_CVAR_ENCRYPT_TUNING_FILE to its path.\n", tune->output);
    return 0;
}

static int check_job(tuning *tune, em_error *error)
{
    if (tune->place.hosts == 1 && tune->place.most_ranks_on_host == 1)
        return em_fail(error, "one rank has nothing to tune; start it under mpiexec, with as many "
                              "hosts and ranks as your jobs use");
    return em_tune_check_output(tune->output, error);
}

/* Rank 0 takes the step, and all learn whether it worked. */
static bool on_first_rank(tuning *tune, int (*step)(tuning *, em_error *))
{
    em_error error;
    bool failed = tune->rank == 0 && step(tune, &error) != 0;
    if (failed)
        fprintf(stderr, "empich tune: %s\n", error.text);
    return em_job_maximum(MPI_COMM_WORLD, failed) == 0;
}

int em_tune_main(int argc, char **argv)
{
    tuning tune = {.seconds = DEFAULT_SECONDS};
    int provided = 0;
    read_options(&tune, argc, argv);
    em_require_our_library(COMMAND);
    em_error error;
    if (em_table_complete(&tune.built_in, &error) != 0) {
        fprintf(stderr, "empich tune: %s\n", error.text);
        return EM_EXIT_FAILED;
    }
    MPI_Init(NULL, NULL);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    em_tune_force_nothing();
    MPI_Comm_rank(MPI_COMM_WORLD, &tune.rank);
    tune.place = em_job_locate(MPI_COMM_WORLD);

    bool worked = on_first_rank(&tune, check_job);
    if (worked) {
        tune_layouts(&tune);
        worked = on_first_rank(&tune, save);
    }
    em_table_free(&tune.table);
    em_table_free(&tune.built_in);
    MPI_T_finalize();
    MPI_Finalize();
    return em_cli_finish(worked ? EM_EXIT_OK : EM_EXIT_FAILED);
}
