#ifndef EM_COLL_AWAITED_H
#define EM_COLL_AWAITED_H

#include "mpi/coll/encrypted/engine/process.h"
#include "mpi/coll/encrypted/protection/aggregator.h"
#include "mpid/sealed/sleep.h"

/* Tells the waiting policy what the process's runs need next. NULL if there are none. */
static inline void em_report_awaited(const em_process *process)
{
    /* Ranks that only yield would starve an aggregator that shares their cores. */
    int chunks = em_aggregator ? em_aggregator_chunks() : 0;
    if (chunks > 0) {
        em_collectives_await(chunks > 1 ? EM_LONG_MESSAGES : EM_SHORT_MESSAGES);
        return;
    }
    em_collectives_await(!process || process->unfinished_messages[false] ? EM_SHORT_MESSAGES
                         : process->unfinished_messages[true]            ? EM_LONG_MESSAGES
                                                                         : EM_ONLY_SLOTS);
}

#endif
