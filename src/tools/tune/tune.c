/* The command line of `empich tune`, and its walk over layouts and sizes. */
#include "tools/tune/tune.h"

#include "tools/cli.h"
#include "tools/library.h"
#include "tools/tune/rules.h"

#include <getopt.h>
#include <stdlib.h>
#include <time.h>

#define COMMAND "tune"
#define DEFAULT_SIZES "8,64,256,1K,4K,16K,64K,128K,256K,1M,4M,16M"
#define DEFAULT_SECONDS 0.03

enum { LAYOUT_STEP = 4, MAX_STEPS = 20, BAR_WIDTH = 30, SLEEP_NANOSECONDS = 20 * 1000 * 1000 };

typedef struct {
    const char *output;
    size_t sizes[EM_CLI_MAX_ITEMS];
    int size_count;
    double seconds;
    bool quiet;

    int rank;
    em_location place;
    int timings_done, timing_count;
    em_table table; /* on rank 0 */
} tuning;

static _Noreturn void show_help(void)
{
    puts("Usage: mpiexec ... empich tune -o FILE [OPTION]...\n"
         "Time every allreduce algorithm on this job's layout and on smaller ones, and write a\n"
         "table for MPIR_CVAR_ENCRYPT_TUNING_FILE.\n\n"
         "  -o, --output FILE  where to write the table\n"
         "  -s, --sizes LIST   bytes; a range such as 1K..1M doubles from its start\n"
         "                     (default " DEFAULT_SIZES ")\n"
         "  -T, --time SECONDS for each algorithm at each size (default 0.03)\n"
         "  -q, --quiet        show no progress bar\n"
         "  -h, --help         show this text");
    exit(em_cli_finish(EM_EXIT_OK));
}

static int compare_sizes(const void *a, const void *b)
{
    size_t x = *(const size_t *)a;
    size_t y = *(const size_t *)b;
    return (x > y) - (x < y);
}

static void read_options(tuning *tune, int argc, char **argv)
{
    static const struct option known[] = {
        {"output", required_argument, NULL, 'o'}, {"sizes", required_argument, NULL, 's'},
        {"time", required_argument, NULL, 'T'},   {"quiet", no_argument, NULL, 'q'},
        {"help", no_argument, NULL, 'h'},         {0}};
    char default_sizes[] = DEFAULT_SIZES;
    char *sizes = default_sizes;
    for (int code = 0; (code = getopt_long(argc, argv, ":o:s:T:qh", known, NULL)) != -1;) {
        if (code == 'o')
            tune->output = optarg;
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
        em_cli_refuse(COMMAND, "there is nothing to reduce in 0 bytes; start the sizes at 1");
}

/* Not only on a terminal: under mpiexec, standard error is always a pipe. */
static void show_progress(const tuning *tune)
{
    if (tune->rank != 0 || tune->quiet || tune->timing_count == 0)
        return;
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < BAR_WIDTH * tune->timings_done / tune->timing_count ? '#' : '.';
    fprintf(stderr, "\rtuning [%s] %3d%%%s", bar, 100 * tune->timings_done / tune->timing_count,
            tune->timings_done == tune->timing_count ? "\n" : "");
}

/* Ranks outside the layout sleep, so that they take no processor time from those in it. */
static void sleep_until_all_are_done(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        nanosleep(&(struct timespec){.tv_nsec = SLEEP_NANOSECONDS}, NULL);
}

static void tune_layout(tuning *tune, int hosts, int ranks_per_host)
{
    MPI_Comm comm = MPI_COMM_NULL;
    bool inside = tune->place.host < hosts && tune->place.rank_on_host < ranks_per_host;
    MPI_Comm_split(MPI_COMM_WORLD, inside ? 0 : MPI_UNDEFINED, 0, &comm);
    if (inside) {
        em_winners winners[EM_CLI_MAX_ITEMS];
        for (int i = 0; i < tune->size_count; i++) {
            winners[i] = em_tune_find_winners(comm, tune->sizes[i], tune->seconds,
                                              i ? winners[i - 1].any : NULL);
            tune->timings_done++;
            show_progress(tune);
        }
        em_table_key layout = {.nodes = (uint64_t)hosts,
                               .ranks_per_node = (uint64_t)ranks_per_host};
        if (tune->rank == 0)
            em_tune_add_rules(&tune->table, layout, tune->sizes, winners, tune->size_count);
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
    tune->timing_count = (host_steps * rank_steps - 1) * tune->size_count;
    show_progress(tune);
    for (int h = host_steps - 1; h >= 0; h--)
        for (int r = rank_steps - 1; r >= 0; r--)
            if (hosts[h] > 1 || ranks[r] > 1)
                tune_layout(tune, hosts[h], ranks[r]);
}

static int save(tuning *tune, em_error *error)
{
    char comment[128];
    snprintf(comment, sizeof comment,
             "Measured by empich tune up to %d x %d (hosts x ranks); the built-in rules follow.",
             tune->place.hosts, tune->place.most_ranks_on_host);
    if (em_tune_save(&tune->table, comment, tune->output, error) != 0)
        return -1;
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
    MPI_Init(NULL, NULL);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &tune.rank);
    tune.place = em_job_locate(MPI_COMM_WORLD);

    bool worked = on_first_rank(&tune, check_job);
    if (worked) {
        tune_layouts(&tune);
        worked = on_first_rank(&tune, save);
    }
    em_table_free(&tune.table);
    MPI_T_finalize();
    MPI_Finalize();
    return em_cli_finish(worked ? EM_EXIT_OK : EM_EXIT_FAILED);
}
