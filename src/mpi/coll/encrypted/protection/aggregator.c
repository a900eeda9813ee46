#include "mpi/coll/encrypted/protection/aggregator.h"

#include "job/abort.h"
#include "mpi/coll/encrypted/engine/lock.h"

em_client *em_aggregator;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* over that */
static _Atomic int owed_pieces;

void em_aggregator_add(em_outgoing_chunk *chunk, bool is_last)
{
    em_error error;
    em_lock(&mutex);
    if (em_client_add(em_aggregator, chunk, &error) != 0 ||
        (is_last && em_client_send(em_aggregator, &error) < 0))
        em_abort("%s", error.text);
    em_unlock(&mutex);
}

void em_aggregator_count_owed(int change)
{
    owed_pieces += change;
}

bool em_aggregator_progress(void)
{
    em_error error;
    em_lock(&mutex);
    int status = em_client_progress(em_aggregator, owed_pieces > 0, &error);
    if (status < 0)
        em_abort("%s", error.text);
    em_unlock(&mutex);
    return status;
}

int em_aggregator_chunks(void)
{
    em_lock(&mutex);
    int count = em_client_chunks(em_aggregator);
    em_unlock(&mutex);
    return count;
}

struct pollfd em_aggregator_awaits(void)
{
    em_lock(&mutex);
    struct pollfd awaited = em_client_awaits(em_aggregator);
    em_unlock(&mutex);
    return awaited;
}
