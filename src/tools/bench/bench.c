#include "tools/bench/bench.h"

#include "tools/bench/options.h"

#include <stdio.h>
#include <time.h>

typedef struct {
    em_bench_options options;
    em_output output;
    int rank;
    double init_seconds;
    bool measured, wrong;
} benchmark;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void start_mpi(benchmark *bench)
{
    bool threaded = false;
    for (int i = 0; i < bench->options.case_count; i++)
        threaded |= bench->options.cases[i]->threaded;

    int provided = MPI_THREAD_SINGLE;
    double start = now();
    if (threaded)
        MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    else
        MPI_Init(NULL, NULL);
    bench->init_seconds = em_job_maximum(MPI_COMM_WORLD, now() - start);
    if (threaded && provided != MPI_THREAD_MULTIPLE) {
        fputs("empich bench: this MPI has no MPI_THREAD_MULTIPLE; leave out 'threads'\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, EM_EXIT_FAILED);
    }

    MPI_Comm_rank(MPI_COMM_WORLD, &bench->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &bench->output.ranks);
    bench->output.hosts = em_job_locate(MPI_COMM_WORLD).hosts;
    bench->output.format = bench->options.format;
}

static void time_sizes(benchmark *bench, em_point *point)
{
    const em_bench_options *options = &bench->options;
    for (int i = 0; i < (point->kind->sizeless ? 1 : options->size_count); i++) {
        double init = bench->init_seconds;
        em_timing timing = {init, init, init, .samples = 1, .correct = true};
        point->bytes = point->kind->sizeless ? 0 : options->sizes[i];
        if (point->kind->prepare && !em_point_measure(point, options->seconds, &timing))
            return;
        bench->wrong |= !timing.correct;
        bench->measured = true;
        if (bench->rank == 0)
            em_output_add(&bench->output, point, &timing);
    }
}

static void time_case(benchmark *bench, const em_case *kind)
{
    const em_bench_options *options = &bench->options;
    if (!kind->reduces) {
        time_sizes(bench, &(em_point){.kind = kind,
                                      .comm = MPI_COMM_WORLD,
                                      .element = EM_DOUBLE,
                                      .operation = EM_SUM});
        return;
    }
    for (int i = 0; i < options->element_count; i++)
        for (int j = 0; j < options->operation_count; j++)
            time_sizes(bench, &(em_point){.kind = kind,
                                          .comm = MPI_COMM_WORLD,
                                          .element = (em_element)options->elements[i],
                                          .operation = (em_operation)options->operations[j]});
}

static int report_faults(const benchmark *bench)
{
    const char *fault = NULL;
    if (bench->wrong)
        fault = "some calls gave wrong results";
    else if (!bench->measured)
        fault = "nothing to time: pairs need two ranks (for pingpong-node, on the first host), "
                "and bxor needs an integer type";
    if (fault && bench->rank == 0)
        fprintf(stderr, "empich bench: %s\n", fault);
    return fault ? EM_EXIT_FAILED : EM_EXIT_OK;
}

int em_bench_main_with(int argc, char **argv, void (*run)(em_point *point, long iterations))
{
    benchmark bench = {0};
    em_bench_read_options(argc, argv, &bench.options);
    start_mpi(&bench);

    if (bench.rank == 0)
        em_output_begin(&bench.output);
    for (int i = 0; i < bench.options.case_count; i++) {
        em_case kind = *bench.options.cases[i];
        if (run)
            kind.run = run;
        time_case(&bench, &kind);
    }
    if (bench.rank == 0)
        em_output_end(&bench.output);

    int status = em_cli_finish(report_faults(&bench));
    MPI_Finalize();
    return status;
}

int em_bench_main(int argc, char **argv)
{
    return em_bench_main_with(argc, argv, NULL);
}
