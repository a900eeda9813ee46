/* empich bfv decrypt. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "private/bfv/files/draft.h"
#include "tools/bfv/actions.h"

typedef struct {
    em_bfv_job *job;
    EMPICH_Bfv_reader reader;
    int64_t *values, values_left;
    int least_budget;
    em_draft draft;
} decryption;

static int open_output(decryption *work, MPI_Count ciphertexts, em_error *error)
{
    const em_bfv_options *options = &work->job->options;
    if (options->count > ciphertexts * work->job->degree)
        return em_fail(error, "'%s' holds only %lld values. Give a smaller --count",
                       options->operands[0], (long long)ciphertexts * work->job->degree);
    if (!options->output)
        return 0;
    if (em_draft_open(&work->draft, options->output, 0600, true, error) != 0)
        return -1;
    return dup2(work->draft.fd, STDOUT_FILENO) < 0 ? em_draft_fail(&work->draft, errno, error) : 0;
}

static int print_values(const decryption *work, int64_t count, em_error *error)
{
    for (int64_t i = 0; i < count; i++)
        printf("%" PRId64 "\n", work->values[i]);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    clearerr(stdout); /* so that it is reported once */
    return work->draft.open ? em_draft_fail(&work->draft, errno, error)
                            : em_fail(error, "cannot write the output: %s", strerror(errno));
}

static bool decrypt_vector(decryption *work, EMPICH_Bfv_vector vector)
{
    em_bfv_job *job = work->job;
    if (job->options.noise_budget) {
        int budget = 0;
        bool worked = em_bfv_succeeded(job, EMPICH_Bfv_noise_budget(vector, &budget));
        work->least_budget = budget < work->least_budget ? budget : work->least_budget;
        return worked;
    }
    int64_t most = job->batch * job->degree;
    int64_t count = work->values_left < most ? work->values_left : most;
    work->values_left -= count;
    em_error error;
    return em_bfv_succeeded(job, EMPICH_Bfv_decrypt(vector, work->values, count)) &&
           em_bfv_first_succeeded(job, job->rank == 0 ? print_values(work, count, &error) : 0,
                                  &error);
}

static bool decrypt_all(decryption *work, MPI_Count ciphertexts)
{
    em_bfv_job *job = work->job;
    work->values_left = job->options.count ? job->options.count : ciphertexts * job->degree;
    MPI_Count wanted = (work->values_left + job->degree - 1) / job->degree;
    for (MPI_Count done = 0; done < wanted;) {
        MPI_Count length = wanted - done < job->batch ? wanted - done : job->batch;
        EMPICH_Bfv_vector vector = NULL;
        bool worked = em_bfv_succeeded(job, EMPICH_Bfv_read(work->reader, length, &vector)) &&
                      decrypt_vector(work, vector);
        EMPICH_Bfv_free(&vector);
        if (!worked)
            return false;
        done += length;
        em_bfv_show_progress(job, done, (double)done / (double)wanted);
    }
    em_error error;
    if (!em_bfv_first_succeeded(job, work->draft.open ? em_draft_commit(&work->draft, &error) : 0,
                                &error))
        return false;
    if (job->rank == 0 && job->options.noise_budget)
        printf("%d\n", work->least_budget);
    if (job->options.output)
        em_bfv_show_end(job, wanted);
    return true;
}

bool em_bfv_run_decrypt(em_bfv_job *job)
{
    decryption work = {.job = job, .least_budget = INT_MAX};
    MPI_Count ciphertexts = 0;
    em_error error;
    bool worked = em_bfv_succeeded(job, EMPICH_Bfv_reader_open(job->bfv, job->options.operands[0],
                                                               &ciphertexts, &work.reader)) &&
                  em_bfv_allocate_values(job, &work.values) &&
                  em_bfv_first_succeeded(
                      job, job->rank == 0 ? open_output(&work, ciphertexts, &error) : 0, &error) &&
                  decrypt_all(&work, ciphertexts);
    em_draft_discard(&work.draft);
    EMPICH_Bfv_reader_close(&work.reader);
    free(work.values);
    return worked;
}
