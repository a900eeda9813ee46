#include "mpid/dynamic/connect.h"

#include "base/clock.h"
#include "job/abort.h"
#include "job/agreement.h"
#include "mpid/dynamic/hooks.h"
#include "mpid/dynamic/ports.h"
#include "net/port/visit.h"

static atomic_bool has_relatives;

void em_note_relatives(void)
{
    has_relatives = true;
}

/* The owner sends first, so that two large groups' cards do not wait for each other. */
static int swap_with(em_port_bridge *bridge, const void *out, size_t out_size, void *in,
                     size_t in_size, em_patience *patience, em_error *error)
{
    em_waiter waiter = em_waiter_of(patience);
    em_port_meeting *meeting = &bridge->meeting;
    if (bridge->base.order == EM_COMES_SECOND)
        return em_port_meeting_receive(meeting, in, in_size, &waiter, error)
                   ? -1
                   : em_port_meeting_send(meeting, out, out_size, &waiter, error);
    return em_port_meeting_send(meeting, out, out_size, &waiter, error)
               ? -1
               : em_port_meeting_receive(meeting, in, in_size, &waiter, error);
}

static int swap(em_bridge *base, const void *out, size_t out_size, void *in, size_t in_size,
                em_error *error)
{
    return swap_with((em_port_bridge *)base, out, out_size, in, in_size, &(em_patience){0}, error);
}

/* The owner speaks first, and a visitor that answers no longer gives up. Returns false if the two
 * have not met after all. Otherwise `theirs` has the other job's settings. */
static bool greet(em_port_bridge *bridge, char theirs[EM_SETTINGS_TEXT_BYTES],
                  em_patience *patience, em_error *error)
{
    char own[EM_SETTINGS_TEXT_BYTES];
    em_agreement_describe(own);
    bridge->has_met = swap_with(bridge, own, sizeof own, theirs, sizeof own, patience, error) == 0;
    theirs[sizeof own - 1] = '\0';
    if (!bridge->has_met) {
        em_port_meeting_end(&bridge->meeting);
        return false;
    }
    const em_session *session = bridge->meeting.session;
    if (!(bridge->mask_key = em_secret_alloc(EM_KEY_BYTES)))
        em_out_of_memory();
    em_derive_key(bridge->mask_key,
                  session->is_connector ? session->send.key : session->receive.key, "meeting", NULL,
                  0);
    bridge->base.out_key = bridge->base.in_key = bridge->mask_key;
    return true;
}

/* Anyone who knows the port's name can cause this, so it must not end a wait that could succeed. */
static int take_refusal(const em_port_bridge *bridge, em_error *refusal)
{
    em_port_config config = em_own_port_config();
    em_knock_explain_refusal(&config, refusal);
    if (bridge->has_whole_job && !has_relatives && !em_knock_can_admit_others(&config))
        return -1;
    fprintf(stderr, "Encrypted MPICH: rank %d refused a job at its port, and waits on: %s\n",
            MPIR_Process.rank, refusal->text);
    return 0;
}

int em_await_visitor(em_bridge *base, em_error *error)
{
    em_port_bridge *bridge = (em_port_bridge *)base;
    em_waiter waiter = em_waiter_of(&bridge->patience);
    base->order = EM_COMES_FIRST;
    em_error refusal = {""};
    char theirs[EM_SETTINGS_TEXT_BYTES];
    for (int news; (news = em_ports_await(bridge->port, &waiter, &bridge->meeting, error)) >= 0;) {
        if (news == EM_PORT_REFUSED) {
            if (!refusal.text[0] && take_refusal(bridge, &refusal) != 0)
                return em_fail(error, "%s", refusal.text);
            continue;
        }
        em_patience briefly = {.deadline = em_now() + MPIR_CVAR_ENCRYPT_TIMEOUT, .if_late = ""};
        if (greet(bridge, theirs, &briefly, error))
            return em_agreement_compare(theirs, error);
    }
    em_error cause = *error;
    return refusal.text[0]
               ? em_fail(error, "%s A visitor was refused: %s", cause.text, refusal.text)
               : -1;
}

int em_visit_port(em_bridge *base, em_error *error)
{
    em_port_bridge *bridge = (em_port_bridge *)base;
    em_port_config config = em_own_port_config();
    em_waiter waiter = em_waiter_of(&bridge->patience);
    em_port_name name;
    char theirs[EM_SETTINGS_TEXT_BYTES];
    base->order = EM_COMES_SECOND;
    if (em_ports_read_name(&name, bridge->port, error) ||
        em_port_visit(&config, &name, &waiter, &bridge->meeting, error) ||
        !greet(bridge, theirs, &bridge->patience, error))
        return -1;
    return em_agreement_compare(theirs, error);
}

int em_introduce_at_port(MPIR_Comm *comm, int root, em_port_bridge *bridge, MPIR_Comm **made)
{
    bridge->base.swap = swap;
    int mpi_errno = em_introduce(comm, root, &bridge->base, made);
    if (bridge->has_met)
        em_port_meeting_end(&bridge->meeting);
    em_secret_free(bridge->mask_key, EM_KEY_BYTES);
    return mpi_errno;
}

static int refuse_timeout(em_bridge *bridge, em_error *error)
{
    (void)bridge;
    return em_fail(error, "the info key 'timeout' must be a number of seconds, or 0 for no limit.");
}

/* `seconds` is the default. */
static int meet_in_time(em_port_bridge *bridge, MPIR_Info *info, double seconds, int root,
                        MPIR_Comm *comm, MPIR_Comm **made)
{
    const char *text = info && comm->rank == root ? MPIR_Info_lookup(info, "timeout") : NULL;
    char *end = NULL;
    if (text && (!((seconds = strtod(text, &end)) >= 0) || end == text || end[strspn(end, " ")]))
        bridge->base.open = refuse_timeout;
    bridge->patience.deadline = seconds > 0 ? em_now() + seconds : 0;
    return em_introduce_at_port(comm, root, bridge, made);
}

int em_accept(const char *port, MPIR_Info *info, int root, MPIR_Comm *comm, MPIR_Comm **made)
{
    em_port_bridge bridge = {.base = {.open = em_await_visitor, .error_class = MPI_ERR_PORT},
                             .port = port,
                             .patience = {.if_late = "no job connected within the timeout."},
                             .has_whole_job = comm->local_size == MPIR_Process.size};
    return meet_in_time(&bridge, info, 0, root, comm, made);
}

int em_connect(const char *port, MPIR_Info *info, int root, MPIR_Comm *comm, MPIR_Comm **made)
{
    em_port_bridge bridge = {
        .base = {.open = em_visit_port, .error_class = MPI_ERR_PORT},
        .port = port,
        .patience = {.if_late = "the port's owner did not accept in time. The info key 'timeout' "
                                "and MPIR_CVAR_CH4_COMM_CONNECT_TIMEOUT set the limit."}};
    return meet_in_time(&bridge, info, MPIR_CVAR_CH4_COMM_CONNECT_TIMEOUT, root, comm, made);
}
