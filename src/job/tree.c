#include "job/tree.h"

#include "job/idle.h"
#include "job/network.h"
#include "net/tree_shape.h"

typedef struct {
    bool is_full;
    char note[EM_HEADER_MAX_BYTES];
} inbox;

static inbox from_parent, from_children[EM_TREE_FANOUT];

static int child(int index)
{
    return em_tree_child(MPIR_Process.rank, index);
}

static int child_count(void)
{
    return em_tree_child_count(MPIR_Process.rank, MPIR_Process.size);
}

static void send_to(int rank, const char *note)
{
    em_message message = {
        .handler = EM_TREE_HANDLER, .header = note, .header_size = strlen(note) + 1};
    MPIR_Assertp(message.header_size <= EM_HEADER_MAX_BYTES);
    em_net_send(em_network, em_in_own_job(rank), &message);
}

void em_tree_poll_network(void)
{
    if (!em_net_progress(em_network))
        em_idle();
}

static const char *receive(inbox *box, em_tree_wait *wait)
{
    while (!box->is_full)
        wait();
    box->is_full = false;
    return box->note;
}

void em_tree_send_down(const char *note, em_tree_wait *wait)
{
    for (int i = 0; i < child_count(); i++)
        send_to(child(i), note);
    while (child_count() > 0 && em_net_is_sending(em_network))
        wait();
}

void em_tree_send_up(const char *note)
{
    if (MPIR_Process.rank > 0)
        send_to(em_tree_parent(MPIR_Process.rank), note);
}

const char *em_tree_receive_from_parent(em_tree_wait *wait)
{
    return MPIR_Process.rank > 0 ? receive(&from_parent, wait) : NULL;
}

void em_tree_receive_from_children(void (*take)(const char *note, void *context), void *context,
                                   em_tree_wait *wait)
{
    for (int i = 0; i < child_count(); i++)
        take(receive(&from_children[i], wait), context);
}

void em_tree_deliver(int rank, const char *note)
{
    bool is_parent = rank < MPIR_Process.rank;
    MPIR_Assertp(is_parent ? rank == em_tree_parent(MPIR_Process.rank)
                           : em_tree_parent(rank) == MPIR_Process.rank);
    inbox *box = is_parent ? &from_parent : &from_children[rank - child(0)];
    MPIR_Assertp(!box->is_full);
    MPL_strncpy(box->note, note, sizeof box->note);
    box->is_full = true;
}
