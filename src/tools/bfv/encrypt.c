/* empich bfv encrypt. */
#include <stdlib.h>

#include "private/bfv/calls/values.h"
#include "tools/bfv/actions.h"
#include "tools/bfv/numbers.h"

static bool encrypt_all(em_bfv_job *job, em_numbers *numbers, int64_t *values,
                        EMPICH_Bfv_writer *writer)
{
    int64_t most = job->batch * job->degree, done = 0;
    for (;;) {
        em_error error;
        int64_t count = job->rank == 0 ? em_numbers_read(numbers, values, most, &error) : 0;
        if (!em_bfv_first_succeeded(job, count < 0 ? -1 : 0, &error))
            return false;
        MPI_Bcast(&count, 1, MPI_INT64_T, 0, MPI_COMM_WORLD);
        if (count == 0)
            break;
        EMPICH_Bfv_vector vector = NULL;
        bool worked = em_bfv_succeeded(job, EMPICH_Bfv_encrypt(job->bfv, values, count, &vector)) &&
                      em_bfv_succeeded(job, EMPICH_Bfv_write(*writer, vector));
        EMPICH_Bfv_free(&vector);
        if (!worked)
            return false;
        done += (count + job->degree - 1) / job->degree;
        if (job->rank == 0)
            em_bfv_show_progress(job, done, em_numbers_share_read(numbers));
    }
    return em_bfv_commit(job, writer, done);
}

bool em_bfv_run_encrypt(em_bfv_job *job)
{
    em_numbers numbers = {.path = job->options.operands[0],
                          .least = em_least_value(job->bfv),
                          .greatest = em_greatest_value(job->bfv)};
    EMPICH_Bfv_writer writer = NULL;
    int64_t *values = NULL;
    em_error error;
    bool worked =
        em_bfv_first_succeeded(job, job->rank == 0 ? em_numbers_open(&numbers, &error) : 0,
                               &error) &&
        em_bfv_allocate_values(job, &values) &&
        em_bfv_succeeded(job, EMPICH_Bfv_writer_open(job->bfv, job->options.output, &writer)) &&
        encrypt_all(job, &numbers, values, &writer);
    EMPICH_Bfv_writer_discard(&writer);
    em_numbers_close(&numbers);
    free(values);
    return worked;
}
