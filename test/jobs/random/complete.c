/* The ways to wait for a set of requests. */
#include "step.h"

enum way { WAITALL, TESTALL, WAIT, TEST, WAITANY, TESTANY, WAITSOME, TESTSOME, WAYS };

static void complete_each(enum way way, const int *order, int count, MPI_Request *requests,
                          MPI_Status *statuses)
{
    for (int i = 0; i < count; i++) {
        int done = way == WAIT;
        if (way == WAIT)
            MPI_Wait(&requests[order[i]], &statuses[order[i]]);
        while (!done)
            MPI_Test(&requests[order[i]], &done, &statuses[order[i]]);
    }
}

static void complete_as_they_come(enum way way, int count, MPI_Request *requests,
                                  MPI_Status *statuses)
{
    int *indices = NEW(int, count + 1);
    MPI_Status *found = NEW(MPI_Status, count + 1);
    for (int done = 0; done != MPI_UNDEFINED;) {
        if (way == WAITSOME) {
            MPI_Waitsome(count, requests, &done, indices, found);
        } else if (way == TESTSOME) {
            MPI_Testsome(count, requests, &done, indices, found);
        } else {
            done = 1;
            if (way == WAITANY)
                MPI_Waitany(count, requests, indices, found);
            else
                MPI_Testany(count, requests, indices, &done, found);
            if (done && indices[0] == MPI_UNDEFINED)
                done = MPI_UNDEFINED;
        }
        for (int i = 0; i < done; i++)
            statuses[indices[i]] = found[i];
    }
}

void complete(struct dice *dice, int count, MPI_Request *requests, MPI_Status *statuses)
{
    enum way way = roll(dice, WAYS);
    if (way == WAITALL) {
        MPI_Waitall(count, requests, statuses);
    } else if (way == TESTALL) {
        for (int done = 0; !done;)
            MPI_Testall(count, requests, &done, statuses);
    } else {
        if (statuses == MPI_STATUSES_IGNORE)
            statuses = NEW(MPI_Status, count);
        if (way == WAIT || way == TEST)
            complete_each(way, shuffled(dice, count), count, requests, statuses);
        else
            complete_as_they_come(way, count, requests, statuses);
    }
}
