/* The ranks add up, over the tree, how many messages they have sent and received. A rank gives its
 * numbers only while it has nothing to send, and after that only a message can give it more. So if
 * the number received in one sum equals the number sent in the next, nothing is left. */
#include "mpid/sealed/drain.h"

#include <inttypes.h>

#include "job/abort.h"
#include "job/tree.h"
#include "mpid/dynamic/other_jobs.h"
#include "mpid/fixes/deferred_free.h"
#include "mpid/fixes/on_node_queue.h"
#include "mpid/sealed/netmod.h"
#include "shm/mailbox.h"

#define NOTE_BYTES 48

em_message_counts em_network_messages;

/* On one host em_poll would seldom look at the network, where the tree's notes arrive. */
static void serve_others(void)
{
    MPID_Progress_state others = {.flag = MPIDI_PROGRESS_HOOKS, .vci_count = 1};
    if (em_mailbox_is_attached())
        others.flag |= MPIDI_PROGRESS_SHM;
    bool network_had_work = em_network && em_net_progress(em_network);
    if (!network_had_work && MPIDI_progress_test(&others) != MPI_SUCCESS)
        em_abort("rank %d met an MPI error while it finished earlier calls.", MPIR_Process.rank);
    em_run_deferred_frees();
}

static bool is_sending(void)
{
    return (em_network && em_net_is_sending(em_network)) || !em_on_node_queue_is_empty();
}

static void add_note(const char *note, void *context)
{
    em_message_counts *sums = context;
    char *rest;
    sums->sent += strtoull(note, &rest, 10);
    sums->received += strtoull(rest, NULL, 10);
}

static const char *make_note(char note[NOTE_BYTES], em_message_counts counts)
{
    snprintf(note, NOTE_BYTES, "%" PRIu64 " %" PRIu64, counts.sent, counts.received);
    return note;
}

static em_message_counts sum_over_job(void)
{
    char note[NOTE_BYTES];
    em_message_counts sums = {0};
    em_tree_receive_from_children(add_note, &sums, serve_others);
    do
        serve_others();
    while (is_sending());
    sums.sent += em_network_messages.sent + em_mailbox_cells_claimed();
    sums.received += em_network_messages.received + em_mailbox_cells_consumed();
    if (MPIR_Process.rank > 0) {
        em_tree_send_up(make_note(note, sums));
        sums = (em_message_counts){0};
        add_note(em_tree_receive_from_parent(serve_others), &sums);
    }
    em_tree_send_down(make_note(note, sums), serve_others);
    return sums;
}

static void drain(void)
{
    em_message_counts earlier, later = sum_over_job();
    do {
        earlier = later;
        later = sum_over_job();
    } while (earlier.received != later.sent);
}

/* MPICH gives a communicator up only if no request holds it, and can make no progress after the
 * world has gone. */
void em_drain_before_release(MPIR_Comm *comm)
{
    MPIR_Comm_bsend_finalize(comm);
    if (comm != MPIR_Process.comm_world)
        return;
    MPIR_Process_bsend_finalize();
    drain();
    em_other_jobs_stop();
}
