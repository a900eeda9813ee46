#include "mpi/coll/encrypted/counters.h"

#include "mpi/coll/encrypted/lock.h"
#include "mpid/sealed/sealed.h"

static const struct {
    const char *name, *description;
} variables[EM_COUNTER_COUNT] = {
    {"encrypt_coll_steps", "Steps of an exchange pattern in which this process sent or received"},
    {"encrypt_coll_bytes_sealed", "Bytes of payload that encrypted collectives had sealed"},
    {"encrypt_coll_bytes_opened", "Bytes of payload that encrypted collectives had opened"},
    {"encrypt_coll_bytes_forwarded", "Bytes already sealed or masked that were sent as they were"},
    {"encrypt_coll_diverted_parcels", "Node-local hand-overs that went by message, not by slot"},
};

static unsigned long long values[EM_COUNTER_COUNT];

/* One for each different choice so far. */
typedef struct tally {
    em_choice choice;
    uint64_t calls;
    struct tally *next;
} tally;

static tally *tallies;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void em_counters_init(void)
{
    for (int i = 0; i < EM_COUNTER_COUNT; i++) {
        MPIR_T_PVAR_REGISTER_impl(
            MPI_T_PVAR_CLASS_COUNTER, MPI_UNSIGNED_LONG_LONG, variables[i].name, &values[i], 1,
            MPI_T_ENUM_NULL, MPI_T_VERBOSITY_TUNER_BASIC, MPI_T_BIND_NO_OBJECT,
            MPIR_T_PVAR_FLAG_CONTINUOUS, NULL, NULL, "ENCRYPT", variables[i].description);
    }
}

void em_count(em_counter counter, size_t amount)
{
    if (MPIR_IS_THREADED)
        __atomic_fetch_add(&values[counter], amount, __ATOMIC_RELAXED);
    else
        values[counter] += amount;
}

void em_count_call(const em_choice *choice)
{
    em_lock(&mutex);
    tally **at = &tallies;
    while (*at && ((*at)->choice.used != choice->used || (*at)->choice.asked != choice->asked ||
                   (*at)->choice.reason != choice->reason))
        at = &(*at)->next;
    if (!*at && (*at = MPL_calloc(1, sizeof **at, MPL_MEM_COLL)))
        (*at)->choice = *choice;
    if (*at)
        (*at)->calls++;
    em_unlock(&mutex);
}

void em_counters_report(void)
{
    while (tallies) {
        tally *first = tallies;
        const em_choice *choice = &first->choice;
        const char *used = choice->used ? choice->used->name : "mpich";
        em_report_count("allreduce calls", used, first->calls);
        if (choice->reason) {
            char name[256];
            snprintf(name, sizeof name, "%s in place of %s (%s)", used,
                     choice->asked ? choice->asked->name : "auto", choice->reason);
            em_report_count("allreduce fallbacks", name, first->calls);
        }
        tallies = first->next;
        MPL_free(first);
    }
}
