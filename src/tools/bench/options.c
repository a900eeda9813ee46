#include "tools/bench/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define COMMAND "bench"
#define DEFAULT_SIZES "0,8,100,1K,6K,32K,100K,256K,1M,3M,16M,64M"
#define DEFAULT_SECONDS 0.1

const em_case em_case_init = {"init", "MPI_Init, on the slowest rank", .sizeless = true};

/* The case at `index` of all there are, or NULL past the last. */
static const em_case *case_at(int index)
{
    const em_case *const lists[] = {em_cases_pairs,   em_cases_collective, em_cases_one_sided,
                                    em_cases_overlap, em_cases_private,    em_cases_shares,
                                    em_cases_bfv};
    for (size_t i = 0; i < sizeof lists / sizeof(const em_case *); i++)
        for (const em_case *kind = lists[i]; kind && kind->name; kind++)
            if (index-- == 0)
                return kind;
    return index == 0 ? &em_case_init : NULL;
}

const em_case *em_case_find(const char *name)
{
    for (int i = 0; case_at(i); i++)
        if (strcasecmp(case_at(i)->name, name) == 0)
            return case_at(i);
    return NULL;
}

static _Noreturn void show_help(void)
{
    puts("Usage: mpiexec ... empich bench [OPTION]... [CASE]...\n"
         "Time MPI calls on this job's hosts, and check their results.\n\n"
         "  -s, --sizes LIST   bytes; a range such as 1K..1M doubles from its start\n"
         "                     (default " DEFAULT_SIZES ")\n"
         "  -t, --types LIST   for reductions: double (default), float, int, int64\n"
         "  -p, --ops LIST     for reductions: sum (default), max, prod, bxor\n"
         "  -T, --time SECONDS for each point (default 0.1)\n"
         "  -f, --format NAME  table (default), csv or json\n"
         "  -h, --help         show this text\n\n"
         "Cases (default: all that this job's ranks can run):");
    for (int i = 0; case_at(i); i++)
        printf("  %-26s %s\n", case_at(i)->name, case_at(i)->summary);
    puts("\nExit status: 0 if all results were right, 1 if not, 2 for a mistake in the options.");
    exit(em_cli_finish(EM_EXIT_OK));
}

static int read_names(char *text, const char *what, const char *const *names, int *chosen)
{
    char *items[EM_CLI_MAX_ITEMS];
    int count = em_cli_split(COMMAND, text, items);
    for (int i = 0; i < count; i++)
        chosen[i] = em_cli_read_name(COMMAND, items[i], what, names);
    return count;
}

static void add_cases(em_bench_options *options, char *text)
{
    char *names[EM_CLI_MAX_ITEMS];
    int count = em_cli_split(COMMAND, text, names);
    if (options->case_count + count > EM_CLI_MAX_ITEMS)
        em_cli_refuse(COMMAND, "name at most %d cases", EM_CLI_MAX_ITEMS);
    for (int i = 0; i < count; i++) {
        const em_case *kind = em_case_find(names[i]);
        if (!kind)
            em_cli_refuse(COMMAND, "unknown case '%s'", names[i]);
        options->cases[options->case_count++] = kind;
    }
}

/* Threads are left out: MPI_THREAD_MULTIPLE would add its locks to every other case. Overlap
 * takes long, and says little without MPIR_CVAR_ASYNC_PROGRESS. */
static void add_default_cases(em_bench_options *options)
{
    for (int i = 0; case_at(i); i++)
        if (!case_at(i)->threaded && !case_at(i)->overlaps && !case_at(i)->only_by_name)
            options->cases[options->case_count++] = case_at(i);
}

static void apply_option(em_bench_options *options, int code, char **argv)
{
    switch (code) {
    case 's':
        options->size_count = em_cli_read_sizes(COMMAND, optarg, options->sizes);
        break;
    case 't':
        options->element_count = read_names(optarg, "type", em_element_names, options->elements);
        break;
    case 'p':
        options->operation_count =
            read_names(optarg, "operation", em_operation_names, options->operations);
        break;
    case 'T':
        options->seconds = em_cli_read_seconds(COMMAND, optarg);
        break;
    case 'f':
        options->format = (em_format)em_cli_read_name(COMMAND, optarg, "format", em_format_names);
        break;
    case 'h':
        show_help();
    default:
        em_cli_refuse_option(COMMAND, code, argv);
    }
}

void em_bench_read_options(int argc, char **argv, em_bench_options *options)
{
    static const struct option known[] = {{"sizes", required_argument, NULL, 's'},
                                          {"types", required_argument, NULL, 't'},
                                          {"ops", required_argument, NULL, 'p'},
                                          {"time", required_argument, NULL, 'T'},
                                          {"format", required_argument, NULL, 'f'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
    char default_sizes[] = DEFAULT_SIZES;
    *options = (em_bench_options){.elements = {EM_DOUBLE},
                                  .element_count = 1,
                                  .operations = {EM_SUM},
                                  .operation_count = 1,
                                  .seconds = DEFAULT_SECONDS};
    options->size_count = em_cli_read_sizes(COMMAND, default_sizes, options->sizes);

    for (int code = 0; (code = getopt_long(argc, argv, ":s:t:p:T:f:h", known, NULL)) != -1;)
        apply_option(options, code, argv);
    for (int i = optind; i < argc; i++)
        add_cases(options, argv[i]);
    if (options->case_count == 0)
        add_default_cases(options);
}
