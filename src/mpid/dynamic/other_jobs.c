#include "mpid/dynamic/other_jobs.h"

#include "job/abort.h"
#include "job/job.h"
#include "job/network.h"
#include "mpid/dynamic/hooks.h"
#include "mpid/dynamic/patience.h"
#include "mpid/sealed/progress.h"

typedef struct {
    em_job_identity identity; /* its key is from em_secret_alloc */
    int first_node, nodes;    /* MPICH's ids for its nodes, which no other job has here */
    int awaited_replies;
    bool is_disconnected;
} other_job;

/* By number. The transport's lock guards them. */
static other_job *jobs[EM_JOBS_MAX];
static atomic_int job_count;
static int highest, known_ranks;

/* The last job that had each number. A program's groups may still name it. */
static uint8_t last_tags[EM_JOBS_MAX][EM_JOB_TAG_BYTES];

/* MPICH would move the array as it grows, while other threads read it with no lock. */
void em_other_jobs_start(void)
{
    MPIDIU_avt_manager *tables = &MPIDI_global.avt_mgr;
    tables->max_n_avts = EM_JOBS_MAX;
    tables->av_tables =
        MPL_realloc(tables->av_tables, EM_JOBS_MAX * sizeof(void *), MPL_MEM_ADDRESS);
    if (!tables->av_tables)
        em_out_of_memory();
    while (tables->n_avts < EM_JOBS_MAX) {
        tables->av_tables[tables->n_avts++] = NULL;
        tables->n_free++;
    }
    em_progress_set_pace(false);
}

static MPIDI_av_table_t *addresses_of(int job)
{
    return MPIDI_global.avt_mgr.av_tables[job];
}

int em_job_number(const uint8_t tag[EM_JOB_TAG_BYTES])
{
    if (memcmp(tag, em_job_open()->identity.tag, EM_JOB_TAG_BYTES) == 0)
        return EM_OWN_JOB;
    for (int job = 1; job <= highest; job++) {
        if (jobs[job] && memcmp(tag, jobs[job]->identity.tag, EM_JOB_TAG_BYTES) == 0)
            return job;
    }
    return -1;
}

const uint8_t *em_job_key(int job)
{
    return job == EM_OWN_JOB ? em_job_open()->identity.key : jobs[job]->identity.key;
}

static int find_free_nodes(int count)
{
    int first = MPIR_Process.num_nodes;
    for (int job = 1; job <= highest; job++) {
        const other_job *other = jobs[job];
        if (other && first < other->first_node + other->nodes &&
            other->first_node < first + count) {
            first = other->first_node + other->nodes;
            job = 0;
        }
    }
    return first;
}

/* MPICH tells nobody which groups exist. So a job that returns gets its old number, and a new one
 * gets the next in turn, not that of the job that has just left. */
static int choose_number(const uint8_t tag[EM_JOB_TAG_BYTES])
{
    static int turn;
    for (int job = 1; job <= highest; job++) {
        if (memcmp(tag, last_tags[job], EM_JOB_TAG_BYTES) == 0)
            return job;
    }
    do
        turn = turn % (EM_JOBS_MAX - 1) + 1;
    while (jobs[turn]);
    memcpy(last_tags[turn], tag, EM_JOB_TAG_BYTES);
    return turn;
}

/* MPICH puts a new table in the first free place. */
static void add_addresses(int job, int size)
{
    int first_free;
    MPIDIU_new_avt(size, &first_free);
    MPIDI_av_table_t **tables = MPIDI_global.avt_mgr.av_tables, *added = tables[first_free];
    tables[first_free] = NULL;
    tables[job] = added;
    MPIDIU_avt_add_ref(job);
}

static int add_job(const em_card *card, const uint8_t *key)
{
    if (job_count == EM_JOBS_MAX - 1)
        em_abort("rank %d is connected to %d other jobs, which is the limit. Call "
                 "MPI_Comm_disconnect on the communicators that are done with.",
                 MPIR_Process.rank, EM_JOBS_MAX - 1);
    other_job *added = em_alloc(sizeof *added);
    uint8_t *kept = em_secret_alloc(EM_KEY_BYTES);
    if (!kept)
        em_out_of_memory();
    *added =
        (other_job){.identity = {.key = memcpy(kept, key, EM_KEY_BYTES), .size = card->job_size},
                    .first_node = find_free_nodes(card->job_nodes),
                    .nodes = card->job_nodes};
    memcpy(added->identity.tag, card->tag, EM_JOB_TAG_BYTES);
    int job = choose_number(card->tag);
    add_addresses(job, card->job_size);
    jobs[job] = added;
    highest = MPL_MAX(highest, job);
    job_count++;
    known_ranks += card->job_size;
    em_job_make_room_for_sockets(MPIR_Process.size + known_ranks);
    em_net_add_job(em_network, job, &added->identity);
    em_progress_set_pace(true);
    return job;
}

em_peer_id em_hold_process(const em_card *card, const uint8_t *job_key, const char *entry)
{
    em_peer_id peer = {em_job_number(card->tag), card->rank};
    if (peer.job < 0)
        peer.job = add_job(card, job_key);
    MPIDIU_avt_add_ref(peer.job);
    if (peer.job != EM_OWN_JOB) {
        addresses_of(peer.job)->table[peer.rank].node_id = jobs[peer.job]->first_node + card->node;
        em_net_introduce(em_network, peer, entry, (size_t)card->entry_size);
    }
    return peer;
}

void em_release_job(int job)
{
    MPIDIU_avt_release_ref(job);
}

bool em_knows_other_jobs(void)
{
    return job_count > 0;
}

bool em_spans_jobs(MPIR_Comm *comm)
{
    for (int rank = 0; job_count > 0 && rank < comm->local_size; rank++) {
        if (em_peer_of(comm, rank).job != EM_OWN_JOB)
            return true;
    }
    return false;
}

const uint8_t *em_key_across_jobs(MPIR_Comm *comm)
{
    return em_spans_jobs(comm) ? em_job_key(em_peer_of(comm, 0).job) : NULL;
}

void em_count_awaited_replies(int job, int change)
{
    if (jobs[job])
        jobs[job]->awaited_replies += change;
}

bool em_note_disconnect(MPIR_Comm *comm)
{
    bool has_others = false;
    em_lock_transport();
    for (int is_remote = 0; is_remote <= 1; is_remote++) {
        for (int rank = 0; rank < (is_remote ? comm->remote_size : comm->local_size); rank++) {
            uint64_t process;
            MPID_Comm_get_lpid(comm, rank, &process, is_remote);
            other_job *job = jobs[MPIDIU_GPID_GET_AVTID(process)];
            if (job)
                has_others = job->is_disconnected = true;
        }
    }
    em_unlock_transport();
    return has_others;
}

static void forget(int job)
{
    em_net_forget_job(em_network, job);
    known_ranks -= jobs[job]->identity.size;
    em_secret_free((void *)jobs[job]->identity.key, EM_KEY_BYTES);
    free(jobs[job]);
    jobs[job] = NULL;
    MPIDIU_avt_release_ref(job);
    em_progress_set_pace(--job_count > 0);
}

/* Takes a step towards leaving the job, if that is due. Returns true if more are needed. */
static bool leave(int job, bool is_ending)
{
    bool is_unused = MPIR_cc_get(addresses_of(job)->ref_count) == 1;
    if (!is_unused && !is_ending)
        return false;
    if (!em_net_is_in_touch(em_network, job)) {
        forget(job);
        return false;
    }
    if (!is_ending && !jobs[job]->is_disconnected)
        return false;
    if (is_unused || jobs[job]->awaited_replies <= 0)
        em_net_leave_job(em_network, job, is_ending);
    return true;
}

static void leave_all(bool is_ending)
{
    em_patience patience = {0};
    em_error never;
    for (bool must_wait = job_count > 0; must_wait;) {
        must_wait = false;
        em_lock_transport();
        for (int job = 1; job <= highest; job++)
            must_wait |= jobs[job] && leave(job, is_ending);
        em_unlock_transport();
        if (must_wait)
            em_wait_patiently(&patience, NULL, 0, &never);
    }
}

void em_leave_unused_jobs(void)
{
    leave_all(false);
}

void em_other_jobs_stop(void)
{
    leave_all(true);
}
