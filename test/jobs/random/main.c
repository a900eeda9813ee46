/* Runs random MPI programs, and checks every buffer against a serial model.
 *
 *     random [-t THREADS] [-k KIND] [-s STEP] [-w SECONDS] FIRST_SEED [LAST_SEED]
 *
 * A seed makes a communicator for each thread, and then some steps on it. The same seed, options
 * and number of ranks give the same program, and a failure names its seed and step.
 *
 *     -k  only steps of this kind: one in `kinds`, or a collective such as Allgatherv
 *     -s  only this step
 *     -w  how long a step may take */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collective.h"

enum { STEPS = 20 };

static const struct kind {
    const char *name;
    void (*run)(struct step *);
    int weight;
} kinds[] = {
    {"collectives", collectives, 14}, {"messages", messages, 2},   {"shift", shift, 1},
    {"partitioned", partitioned, 1},  {"one_sided", one_sided, 2},
};

static struct {
    long threads, step, patience, first_seed, last_seed;
    const struct kind *kind;
    const char *routine;
} options = {.threads = 1, .step = -1, .patience = 120};

static MPI_Comm parents[MOST_THREADS];

static const struct kind *roll_kind(struct dice *dice)
{
    int total = 0;
    for (int i = 0; i < COUNT(kinds); i++)
        total += kinds[i].weight;
    const struct kind *kind = kinds;
    for (long left = roll(dice, total); left >= kind->weight; kind++)
        left -= kind->weight;
    return options.kind ? options.kind : kind;
}

static void run_seed(long seed, int thread)
{
    struct dice dice = dice_for(dice_for((struct dice){{0}}, seed), thread);
    step_begin(seed, thread, 0);
    describe("making the communicator");
    struct communicator comm = roll_communicator(dice_for(dice, 0), parents[thread]);
    step_end();
    for (int number = 1; number <= STEPS; number++) {
        if (options.step >= 0 && number != options.step)
            continue;
        struct step step = {&comm, dice_for(dice, number), {{0}}, options.routine};
        step.own = dice_for(step.shared, 1000 + comm.id);
        const struct kind *kind = roll_kind(&step.shared);
        step_begin(seed, thread, number);
        describe("%s on %s, as rank %d of %d with %d peers", kind->name, comm.name, comm.rank,
                 comm.size, comm.peers);
        kind->run(&step);
        step_end();
    }
    communicator_free(&comm);
}

static void *run_thread(void *thread)
{
    for (long seed = options.first_seed; seed <= options.last_seed; seed++)
        run_seed(seed, (int)(size_t)thread);
    return NULL;
}

static _Noreturn void usage(void)
{
    fprintf(stderr, "usage: random [-t THREADS] [-k KIND] [-s STEP] [-w SECONDS] SEED [LAST]\n");
    exit(2);
}

static long number(const char *text, long least, long most)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end || value < least || value > most)
        usage();
    return value;
}

static void choose_kind(const char *name)
{
    for (int i = 0; i < COUNT(kinds); i++)
        if (!strcmp(name, kinds[i].name))
            options.kind = &kinds[i];
    for (int i = 0; i < routine_count; i++)
        if (!strcmp(name, routines[i].name)) {
            options.kind = &kinds[0];
            options.routine = name;
        }
    if (!options.kind)
        usage();
}

static void read_options(int argc, char **argv)
{
    for (int option; (option = getopt(argc, argv, "t:k:s:w:")) != -1;)
        if (option == 't')
            options.threads = number(optarg, 1, MOST_THREADS);
        else if (option == 'k')
            choose_kind(optarg);
        else if (option == 's')
            options.step = number(optarg, 0, STEPS);
        else if (option == 'w')
            options.patience = number(optarg, 1, 86400);
        else
            usage();
    if (optind == argc || argc - optind > 2)
        usage();
    options.first_seed = number(argv[optind], 0, 1L << 31);
    options.last_seed = number(argv[argc - 1], options.first_seed, 1L << 31);
}

int main(int argc, char **argv)
{
    int level, rank, size;
    read_options(argc, argv);
    content_prepare();
    MPI_Init_thread(NULL, NULL, options.threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    report_failures(options.patience);
    if (size > MOST_RANKS)
        fail("more than %d ranks", MOST_RANKS);

    pthread_t threads[MOST_THREADS];
    parents[0] = MPI_COMM_WORLD;
    for (long i = 1; i < options.threads; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &parents[i]);
    for (long i = 1; i < options.threads; i++)
        EXPECT(pthread_create(&threads[i], NULL, run_thread, (void *)i), 0);
    run_thread(NULL);
    for (long i = 1; i < options.threads; i++) {
        pthread_join(threads[i], NULL);
        MPI_Comm_free(&parents[i]);
    }
    MPI_Finalize();
    if (rank == 0)
        puts("done");
    return 0;
}
