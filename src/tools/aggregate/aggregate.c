/* empich aggregate: adds up the masked data of the jobs on a roster. */
#include "tools/aggregate/aggregate.h"

#include <getopt.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/bytes.h"
#include "net/tcp/liveness.h"
#include "tools/aggregate/server.h"
#include "tools/cli.h"

#define COMMAND "aggregate"
#define USUAL_RANKS 1024
#define MOST_RANKS 65535
#define USUAL_TIMEOUT_SECONDS 60

/* For the door's callers, and the process's own. */
#define OTHER_DESCRIPTORS 160

#define KEPT_HEAP_BYTES (16 << 20)

static const char usage[] =
    "Usage: empich aggregate --identity FILE --roster FILE [OPTION]...\n"
    "\n"
    "Add up masked data for the jobs on a roster, without being able to read it or to\n"
    "change it unnoticed. Listen at this identity's address there, until interrupted.\n"
    "\n"
    "  -i, --identity FILE    the aggregator's own, from 'empich identity'\n"
    "  -r, --roster FILE      its line, and one for each job\n"
    "  -n, --ranks N          serve at most N ranks under each identity (1024). A rank\n"
    "                         takes at most 8 MiB here, and usually under 1\n"
    "  -t, --timeout SECONDS  drop a rank whose host is unreachable for so long (60)\n"
    "  -h, --help             show this text\n"
    "\n"
    "A job uses it with these settings:\n"
    "  MPIR_CVAR_ENCRYPT_ALLREDUCE=hear  MPIR_CVAR_ENCRYPT_AGGREGATOR=NAME\n"
    "  MPIR_CVAR_ENCRYPT_ROSTER=FILE     MPIR_CVAR_ENCRYPT_IDENTITY=FILE\n";

typedef struct {
    const char *identity, *roster;
    int ranks; /* 0 if not given */
    int timeout_seconds;
} settings;

static int read_number(const char *option, const char *text, long most)
{
    char *end;
    long number = strtol(text, &end, 10);
    if (*end || number < 1 || number > most)
        em_cli_refuse(COMMAND, "%s is '%s'; give a whole number from 1 to %ld", option, text, most);
    return (int)number;
}

static settings read_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"identity", required_argument, NULL, 'i'}, {"roster", required_argument, NULL, 'r'},
        {"ranks", required_argument, NULL, 'n'},    {"timeout", required_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},           {0}};
    settings given = {.timeout_seconds = USUAL_TIMEOUT_SECONDS};
    for (int code = 0; (code = getopt_long(argc, argv, ":i:r:n:t:h", options, NULL)) != -1;) {
        if (code == 'i') {
            given.identity = optarg;
        } else if (code == 'r') {
            given.roster = optarg;
        } else if (code == 'n') {
            given.ranks = read_number("--ranks", optarg, MOST_RANKS);
        } else if (code == 't') {
            given.timeout_seconds = read_number("--timeout", optarg, EM_TIMEOUT_MAX_SECONDS);
        } else if (code == 'h') {
            (void)fputs(usage, stdout);
            exit(em_cli_finish(EM_EXIT_OK));
        } else {
            em_cli_refuse_option(COMMAND, code, argv);
        }
    }
    if (optind < argc)
        em_cli_refuse(COMMAND, "unexpected argument '%s'", argv[optind]);
    if (!given.identity || !given.roster)
        em_cli_refuse(COMMAND, "give both --identity FILE and --roster FILE");
    return given;
}

/* Each job gets its own share of the descriptors, so that none can use up another's. */
static int ranks_for_each(int jobs, int wanted, em_error *error)
{
    struct rlimit files = {0};
    (void)getrlimit(RLIMIT_NOFILE, &files);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max}) == 0)
        files.rlim_cur = files.rlim_max;
    rlim_t spare = files.rlim_cur > OTHER_DESCRIPTORS ? files.rlim_cur - OTHER_DESCRIPTORS : 0;
    int possible = (int)em_min_size(spare / (rlim_t)jobs, wanted ? (size_t)wanted : USUAL_RANKS);
    if (possible < wanted || possible == 0)
        return em_fail(error,
                       "the limit on open files allows only %d ranks for each of %d jobs. Raise "
                       "it (ulimit -n), or lower --ranks",
                       possible, jobs);
    return possible;
}

static int check_roster(const em_membership *own, const char *path, em_error *error)
{
    const em_party *self = &own->roster->parties[own->party];
    if (!self->port)
        return em_fail(error, "the roster %s gives '%s' no address. Add HOST:PORT to its line",
                       path, self->name);
    if (own->roster->size < 2)
        return em_fail(error, "the roster %s lists no job. Add the line of each job's identity",
                       path);
    return 0;
}

/* Returns only on failure. */
static void aggregate(const settings *given, em_identity *identity, em_error *error)
{
    static em_roster roster;
    em_membership own = {&roster, identity, .purpose = EM_PURPOSE_AGGREGATOR,
                         .timeout_seconds = given->timeout_seconds};
    int ranks;
    if (em_roster_read(&roster, given->roster, error) == 0 &&
        em_identity_read(identity, given->identity, error) == 0 &&
        (own.party = em_identity_find(identity, &roster, error)) >= 0 &&
        check_roster(&own, given->roster, error) == 0 &&
        (ranks = ranks_for_each(roster.size - 1, given->ranks, error)) > 0)
        em_serve(&own, ranks, error);
}

/* Nothing here outlives the process, so there is nothing to put away. */
static void stop(int signal_number)
{
    (void)signal_number;
    _exit(EM_EXIT_OK);
}

int em_aggregate_main(int argc, char **argv)
{
    settings given = read_options(argc, argv);
    (void)signal(SIGINT, stop);
    (void)signal(SIGTERM, stop);
    (void)signal(SIGPIPE, SIG_IGN); /* a log's reader may go before the jobs do */
    /* Fresh pages would cost more than the additions in them. */
    (void)mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);

    em_error error = {"out of memory"};
    em_identity *identity = em_secret_alloc(sizeof *identity);
    if (identity)
        aggregate(&given, identity, &error);
    em_secret_free(identity, sizeof *identity);
    (void)fprintf(stderr, "empich " COMMAND ": %s\n", error.text);
    return EM_EXIT_FAILED;
}
