#include "tools/bfv/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SECONDS_BETWEEN_LINES 3

static void complain(const em_bfv_job *job, const char *cause)
{
    if (job->rank == 0)
        fprintf(stderr, "empich bfv %s: %s\n", job->options.name, cause);
}

bool em_bfv_succeeded(const em_bfv_job *job, int code)
{
    if (code == MPI_SUCCESS)
        return true;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(code, text, &(int){0});
    const char *after_call = strstr(text, ": ");
    complain(job, after_call ? after_call + 2 : text);
    return false;
}

bool em_bfv_first_succeeded(const em_bfv_job *job, int result, const em_error *error)
{
    MPI_Bcast(&result, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (result != 0)
        complain(job, error->text);
    return result == 0;
}

bool em_bfv_allocate_values(const em_bfv_job *job, int64_t **values)
{
    *values = job->rank == 0 ? calloc((size_t)(job->batch * job->degree), sizeof **values) : NULL;
    return em_bfv_first_succeeded(job, *values ? 0 : -1, &(em_error){"out of memory"});
}

bool em_bfv_commit(const em_bfv_job *job, EMPICH_Bfv_writer *writer, MPI_Count ciphertexts)
{
    if (!em_bfv_succeeded(job, EMPICH_Bfv_writer_commit(writer)))
        return false;
    em_bfv_show_end(job, ciphertexts);
    return true;
}

static bool talks(const em_bfv_job *job)
{
    return job->rank == 0 && !job->options.quiet;
}

static const char *plural(MPI_Count count)
{
    return count == 1 ? "" : "s";
}

/* In lines, since mpiexec hides whether there is a terminal. */
void em_bfv_show_progress(em_bfv_job *job, MPI_Count ciphertexts, double share)
{
    double now = MPI_Wtime();
    bool due = job->last_shown == 0 || now - job->last_shown >= SECONDS_BETWEEN_LINES;
    if (!talks(job) || !due || share >= 1)
        return;
    job->last_shown = now;
    char outlook[64] = "";
    if (share > 0)
        snprintf(outlook, sizeof outlook, " (%d%%), about %.0f s left", (int)(100 * share),
                 (now - job->started) * (1 - share) / share);
    fprintf(stderr, "%s: %lld ciphertext%s%s\n", job->options.name, (long long)ciphertexts,
            plural(ciphertexts), outlook);
}

void em_bfv_show_end(const em_bfv_job *job, MPI_Count ciphertexts)
{
    if (talks(job))
        fprintf(stderr, "%s: %lld ciphertext%s in %.2f s\n", job->options.name,
                (long long)ciphertexts, plural(ciphertexts), MPI_Wtime() - job->started);
}
