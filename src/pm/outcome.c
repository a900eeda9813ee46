#include "pm/outcome.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

static void note_failure(em_outcome *outcome, em_failure_kind kind, em_ended_rank rank)
{
    bool adds_status = kind == outcome->failure && outcome->failed.status == 0 && rank.status != 0;
    if (kind > outcome->failure || adds_status) {
        outcome->failure = kind;
        outcome->failed = rank;
    }
}

static void note_abort(em_outcome *outcome, const em_rank_event *event)
{
    if (!outcome->aborted || strstr(event->reason.text, "authentication failed"))
        outcome->abort_reason = event->reason;
    if (outcome->abort_code == 0)
        outcome->abort_code = event->code;
    outcome->aborted = true;
}

static void note_end(em_outcome *outcome, em_ended_rank rank, bool in_mpi)
{
    em_ended_rank *fewest = &outcome->fewest_starts;
    if (!fewest->host || rank.starts < fewest->starts ||
        (rank.starts == fewest->starts && fewest->status == 0 && rank.status != 0))
        *fewest = rank;

    if (outcome->survives_ranks)
        return;
    if (WIFSIGNALED(rank.status))
        note_failure(outcome, EM_FAILURE_SIGNAL, rank);
    else if (in_mpi && rank.status != 0)
        note_failure(outcome, EM_FAILURE_EXIT, rank);
    else if (in_mpi && outcome->ranks > 1)
        note_failure(outcome, EM_FAILURE_NO_FINALIZE, rank);
}

void em_outcome_note(em_outcome *outcome, const em_rank_event *event, const char *host)
{
    em_ended_rank rank = {host, event->rank, event->starts, event->code};
    if (event->kind == EM_RANK_ENDED)
        note_end(outcome, rank, event->in_mpi);
    else if (event->kind == EM_RANK_ABORTED)
        note_abort(outcome, event);
    else if (event->kind == EM_RANK_PLAINTEXT)
        note_failure(outcome, EM_FAILURE_PLAINTEXT, rank);

    /* Every start of MPI waits for all ranks. */
    if (event->starts > outcome->most_starts)
        outcome->most_starts = event->starts;
    if (outcome->fewest_starts.host && outcome->fewest_starts.starts < outcome->most_starts)
        note_failure(outcome, EM_FAILURE_NO_START, outcome->fewest_starts);
}

bool em_outcome_ends_job(const em_outcome *outcome)
{
    return outcome->failure != EM_FAILURE_NONE || outcome->aborted;
}

int em_outcome_status(const em_outcome *outcome)
{
    int low_byte = outcome->abort_code & 0xff;
    if (outcome->failed.status != 0)
        return outcome->failed.status;
    if (low_byte != 0 || (outcome->failure == EM_FAILURE_NONE && outcome->abort_code == 0))
        return W_EXITCODE(low_byte, 0);
    return W_EXITCODE(EXIT_FAILURE, 0);
}

bool em_outcome_describe_failure(const em_outcome *outcome, em_error *description)
{
    const em_ended_rank *failed = &outcome->failed;
    switch (outcome->failure) {
    case EM_FAILURE_NONE:
        return false;
    case EM_FAILURE_NO_FINALIZE:
    case EM_FAILURE_EXIT:
        em_fail(description,
                "rank %d on host %s exited with status %d before MPI_Finalize, which ends the job",
                failed->rank, failed->host, WEXITSTATUS(failed->status));
        break;
    case EM_FAILURE_NO_START:
        em_fail(description,
                "rank %d ended without starting MPI, on host %s, and other ranks would wait for it "
                "for ever. Look for its own error message, and check that every rank runs an MPI "
                "program",
                failed->rank, failed->host);
        break;
    case EM_FAILURE_SIGNAL:
        em_fail(description, "rank %d on host %s was killed by signal %d (%s), which ends the job",
                failed->rank, failed->host, WTERMSIG(failed->status),
                strsignal(WTERMSIG(failed->status)));
        break;
    case EM_FAILURE_PLAINTEXT:
        em_fail(description,
                "rank %d on host %s has loaded a plaintext MPI library, so the job is stopped "
                "before it sends any data. Relink the program with this mpicc, or put Encrypted "
                "MPICH's lib folder first in LD_LIBRARY_PATH. 'empich info PROGRAM' shows which "
                "library a program loads",
                failed->rank, failed->host);
        break;
    }
    return true;
}
