#include "tools/bfv/bfv.h"

#include <string.h>
#include <sys/stat.h>

#include "private/bfv/calls/session.h"
#include "tools/bfv/actions.h"
#include "tools/bfv/signals.h"
#include "tools/library.h"

/* Of each vector, on each rank: enough that ranks seldom wait for each other, and little enough to
 * stay in the cache. */
#define BATCH_BYTES (4 << 20)

static int check_output_is_no_input(const em_bfv_options *options, em_error *error)
{
    const char *inputs[] = {options->operands[0], options->operands[1], options->parameters,
                            options->secret_key,  options->public_key,  options->relin_keys};
    struct stat output, input;
    if (!options->output || stat(options->output, &output) != 0)
        return 0;
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++) {
        const char *path = inputs[i] && strcmp(inputs[i], "-") == 0 ? "/dev/stdin" : inputs[i];
        if (path && stat(path, &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return em_fail(error, "'%s' is an input, and is left as it is. Give -o another name",
                           options->output);
    }
    return 0;
}

static int make_context(em_bfv_job *job)
{
    const em_bfv_options *options = &job->options;
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "layout", options->split ? "split" : "auto");
    if (options->compression)
        MPI_Info_set(info, "compression", options->compression);
    MPI_Info_set(info, "values", options->is_unsigned ? "unsigned" : "signed");
    int code = MPI_SUCCESS;
    if (options->parameters)
        code = EMPICH_Bfv_init_from_file(MPI_COMM_WORLD, options->parameters, info, &job->bfv);
    else if (options->degree)
        code = EMPICH_Bfv_init_custom(MPI_COMM_WORLD, options->degree, options->primes,
                                      options->prime_bits, options->plain_modulus,
                                      options->plain_bits, info, &job->bfv);
    else
        code =
            EMPICH_Bfv_init(MPI_COMM_WORLD, options->depth, options->plain_bits, info, &job->bfv);
    MPI_Info_free(&info);
    return code;
}

static int load_key(const em_bfv_job *job)
{
    const em_bfv_options *options = &job->options;
    if (options->secret_key)
        return EMPICH_Bfv_load_secret_key(job->bfv, options->secret_key);
    if (options->public_key)
        return EMPICH_Bfv_load_public_key(job->bfv, options->public_key);
    if (options->action == EM_MULTIPLY)
        return EMPICH_Bfv_load_relin_keys(job->bfv, options->relin_keys);
    return MPI_SUCCESS;
}

static bool run(em_bfv_job *job)
{
    static bool (*const actions[])(em_bfv_job * job) = {[EM_KEYGEN] = em_bfv_run_keygen,
                                                        [EM_ENCRYPT] = em_bfv_run_encrypt,
                                                        [EM_DECRYPT] = em_bfv_run_decrypt,
                                                        [EM_ADD] = em_bfv_run_arithmetic,
                                                        [EM_MULTIPLY] = em_bfv_run_arithmetic};
    em_error error;
    int clash = job->rank == 0 ? check_output_is_no_input(&job->options, &error) : 0;
    if (!em_bfv_first_succeeded(job, clash, &error) || !em_bfv_succeeded(job, make_context(job)))
        return false;
    size_t bytes = em_bfv_ciphertext_words(job->bfv->parameters) * sizeof(uint64_t);
    job->degree = (int)job->bfv->parameters->degree;
    job->batch = job->ranks * (MPI_Count)((BATCH_BYTES + bytes - 1) / bytes);

    bool worked = em_bfv_succeeded(job, load_key(job));
    job->started = MPI_Wtime();
    worked = worked && actions[job->options.action](job);
    EMPICH_Bfv_finalize(&job->bfv);
    return worked;
}

int em_bfv_main(int argc, char **argv)
{
    em_bfv_job job = {0};
    em_bfv_read_options(argc, argv, &job.options);
    em_require_our_library("bfv");
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    em_bfv_handle_signals();
    int status = em_cli_finish(run(&job) ? EM_EXIT_OK : EM_EXIT_FAILED);
    MPI_Finalize();
    return status;
}
