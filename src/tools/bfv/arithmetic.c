/* empich bfv add and multiply. */
#include <string.h>

#include "tools/bfv/actions.h"

typedef struct {
    em_bfv_job *job;
    EMPICH_Bfv_reader a, b; /* there is no `b` if both operands are one file */
    EMPICH_Bfv_writer writer;
    MPI_Count ciphertexts;
} stream;

static bool open_operands(stream *work)
{
    const em_bfv_job *job = work->job;
    const char *a = job->options.operands[0], *b = job->options.operands[1];
    if (!em_bfv_succeeded(job, EMPICH_Bfv_reader_open(job->bfv, a, &work->ciphertexts, &work->a)))
        return false;
    if (strcmp(a, b) == 0)
        return true;
    MPI_Count in_b = 0;
    if (!em_bfv_succeeded(job, EMPICH_Bfv_reader_open(job->bfv, b, &in_b, &work->b)))
        return false;
    em_error error;
    em_fail(&error, "'%s' has %lld ciphertexts and '%s' has %lld. They must be equally long", a,
            (long long)work->ciphertexts, b, (long long)in_b);
    return em_bfv_first_succeeded(job, in_b == work->ciphertexts ? 0 : -1, &error);
}

static int compute_batch(const stream *work)
{
    const em_bfv_job *job = work->job;
    EMPICH_Bfv_vector a = NULL, b = NULL, result = NULL;
    int code = EMPICH_Bfv_read(work->a, job->batch, &a);
    if (code == MPI_SUCCESS && work->b)
        code = EMPICH_Bfv_read(work->b, job->batch, &b);
    if (code == MPI_SUCCESS)
        code = (job->options.action == EM_ADD ? EMPICH_Bfv_add : EMPICH_Bfv_multiply)(a, b ? b : a,
                                                                                      &result);
    if (code == MPI_SUCCESS)
        code = EMPICH_Bfv_write(work->writer, result);
    EMPICH_Bfv_free(&a);
    EMPICH_Bfv_free(&b);
    EMPICH_Bfv_free(&result);
    return code;
}

bool em_bfv_run_arithmetic(em_bfv_job *job)
{
    stream work = {.job = job};
    bool worked =
        open_operands(&work) &&
        em_bfv_succeeded(job, EMPICH_Bfv_writer_open(job->bfv, job->options.output, &work.writer));
    for (MPI_Count done = 0; worked && done < work.ciphertexts;) {
        worked = em_bfv_succeeded(job, compute_batch(&work));
        done += job->batch;
        if (worked)
            em_bfv_show_progress(job, done, (double)done / (double)work.ciphertexts);
    }
    worked = worked && em_bfv_commit(job, &work.writer, work.ciphertexts);
    EMPICH_Bfv_writer_discard(&work.writer);
    EMPICH_Bfv_reader_close(&work.a);
    EMPICH_Bfv_reader_close(&work.b);
    return worked;
}
