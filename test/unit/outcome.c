/* Which of a job's failures mpiexec names, whatever the order in which it hears of them. */
#include "pm/outcome.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "../support/check.h"

#define EXIT(code) W_EXITCODE(code, 0)
#define RUNS_ON (-1)

static em_rank_event ended(int rank, int starts, bool in_mpi, int status)
{
    return (em_rank_event){EM_RANK_ENDED, rank, status, starts, in_mpi, {""}};
}

static em_rank_event aborted(int code)
{
    return (em_rank_event){EM_RANK_ABORTED, 0, code, 1, true, {"lost its connection"}};
}

static void expect(em_rank_event a, em_rank_event b, int status, const char *words)
{
    for (int swapped = 0; swapped < 2; swapped++) {
        em_outcome outcome = {.ranks = 3};
        em_error description;
        em_outcome_note(&outcome, swapped ? &b : &a, "h");
        em_outcome_note(&outcome, swapped ? &a : &b, "h");
        CHECK(em_outcome_ends_job(&outcome) == (status != RUNS_ON));
        CHECK(status == RUNS_ON || em_outcome_status(&outcome) == status);
        CHECK(em_outcome_describe_failure(&outcome, &description) == (words != NULL));
        CHECK(!words || strstr(description.text, words));
    }
}

int main(void)
{
    const em_rank_event started = {.kind = EM_RANK_STARTED, .starts = 1, .in_mpi = true};
    expect(started, ended(1, 1, false, EXIT(3)), RUNS_ON, NULL);
    expect(ended(0, 0, false, 0), ended(1, 0, false, EXIT(3)), RUNS_ON, NULL);
    expect(started, ended(1, 0, false, EXIT(3)), EXIT(3), "rank 1 ended without starting");
    expect(started, ended(1, 0, false, 0), EXIT(1), "rank 1 ended without starting");
    expect(aborted(1), ended(1, 1, true, EXIT(5)), EXIT(5),
           "rank 1 on host h exited with status 5");
    expect(aborted(7), ended(1, 1, true, 0), EXIT(7), "status 0 before MPI_Finalize");
    expect(ended(1, 1, true, 0), ended(1, 1, true, EXIT(5)), EXIT(5), "status 5");
    expect(ended(2, 1, true, EXIT(1)), ended(1, 1, true, SIGSEGV), SIGSEGV, "rank 1 on host h was");
    expect(aborted(0), aborted(-1), EXIT(255), NULL);
    expect(aborted(0), started, 0, NULL);
    expect(aborted(512), started, EXIT(1), NULL);

    em_rank_event unfinalised = ended(0, 1, true, 0), killed = ended(0, 1, true, SIGKILL);
    em_outcome alone = {.ranks = 1}, tolerant = {.ranks = 2, .survives_ranks = true};
    em_outcome_note(&alone, &unfinalised, "h");
    em_outcome_note(&tolerant, &killed, "h");
    CHECK(!em_outcome_ends_job(&alone) && !em_outcome_ends_job(&tolerant));
    return 0;
}
