#include "mpi/coll/encrypted/counters.h"

#include "job/abort.h"
#include "job/mpich.h"
#include "job/report.h"

static const struct {
    const char *name, *description;
} variables[EM_COUNTER_COUNT] = {
    {"encrypt_coll_steps", "Steps of a collective in which this process sent or received"},
    {"encrypt_coll_bytes_sealed", "Bytes of payload that encrypted collectives had sealed"},
    {"encrypt_coll_bytes_opened", "Bytes of payload that encrypted collectives had opened"},
    {"encrypt_coll_bytes_forwarded", "Bytes already sealed or masked that were sent as they were"},
    {"encrypt_coll_diverted_parcels",
     "Transfers within the node that went by message, not by slot"},
    {"encrypt_coll_messages", "Messages that collectives sent to other nodes"},
    {"encrypt_coll_bytes_copied_once", "Bytes copied straight between two ranks' buffers"},
};

/* One for each different choice so far. */
typedef struct tally {
    em_choice choice;
    uint64_t calls;
    struct tally *next;
} tally;

static tally *tallies;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void em_counters_register(em_process *process)
{
    for (int i = 0; i < EM_COUNTER_COUNT; i++) {
        MPIR_T_PVAR_REGISTER_impl(MPI_T_PVAR_CLASS_COUNTER, MPI_UNSIGNED_LONG_LONG,
                                  variables[i].name, &process->counters[i], 1, MPI_T_ENUM_NULL,
                                  MPI_T_VERBOSITY_TUNER_BASIC, MPI_T_BIND_NO_OBJECT,
                                  MPIR_T_PVAR_FLAG_CONTINUOUS, NULL, NULL, "ENCRYPT",
                                  variables[i].description);
    }
}

static bool is_same(const em_choice *a, const em_choice *b)
{
    return a->used == b->used && a->asked == b->asked && a->reason == b->reason &&
           a->is_aggregated == b->is_aggregated;
}

void em_count_choice(const em_choice *choice)
{
    em_lock(&mutex);
    tally **at = &tallies;
    while (*at && !is_same(&(*at)->choice, choice))
        at = &(*at)->next;
    if (!*at) {
        *at = em_alloc(sizeof **at);
        **at = (tally){.choice = *choice};
    }
    (*at)->calls++;
    em_unlock(&mutex);
}

void em_counters_report(void)
{
    while (tallies) {
        tally *first = tallies;
        const em_choice *choice = &first->choice;
        em_report_count("allreduce calls", choice->used, first->calls);
        if (choice->is_aggregated)
            em_report_count("aggregator", "calls", first->calls);
        if (choice->reason) {
            char name[256];
            snprintf(name, sizeof name, "%s in place of %s (%s)", choice->used, choice->asked,
                     choice->reason);
            em_report_count("allreduce fallbacks", name, first->calls);
        }
        tallies = first->next;
        MPL_direct_free(first);
    }
}
