#include "pm/hydra/ranks.h"

#include <sys/ioctl.h>

#include "demux.h"
#include "pm/complain.h"
#include "pm/hydra/audit.h"
#include "pm/hydra/control.h"
#include "pm/hydra/stdin.h"
#include "pm/notice.h"
#include "pm/outcome.h"
#include "pm/request.h"
#include "pm/screening.h"
#include "pmip.h"
#include "topo.h"

typedef struct {
    struct pmip_downstream *process;
    em_screening screening;
    int starts;
    bool in_mpi, has_aborted, pmi_has_ended, exit_is_reported;
    bool is_killed_here; /* so its end is not reported */
} rank;

static rank *ranks;
static int rank_count;
static bool is_killing;
static volatile sig_atomic_t has_ranks;
static int child_pipe[2];

static void send_up(int command, const void *body, size_t size)
{
    em_control_send(HYD_pmcd_pmip.upstream.control, HYD_pmcd_pmip.local.id, command, body, size);
}

static void report(const rank *r, em_rank_event event)
{
    event.rank = r->process->pmi_rank;
    event.starts = r->starts;
    event.in_mpi = r->in_mpi;
    send_up(EM_CMD_RANK_EVENT, &event, offsetof(em_rank_event, reason) + strlen(event.reason.text));
}

static void report_end(const rank *r, int status)
{
    if (!r->is_killed_here || (status != 0 && status != SIGKILL))
        report(r, (em_rank_event){.kind = EM_RANK_ENDED, .code = status});
}

static int unread_bytes(int fd)
{
    int count;
    return ioctl(fd, FIONREAD, &count) == 0 ? count : 0;
}

static bool is_reaped(const struct pmip_downstream *process)
{
    return process->exit_status != PMIP_EXIT_STATUS_UNSET;
}

/* A rank leads a process group, from just after its fork. */
static void signal_rank(const struct pmip_downstream *process, int number)
{
    if (process->pid > 0 && killpg(process->pid, number) != 0 && !is_reaped(process))
        kill(process->pid, number);
}

/* It also reaches the first ranks of a launch that has failed half-way. */
static void signal_ranks(int number)
{
    const struct pmip_pg *group = PMIP_pg_0();
    for (int i = 0; group && !group->is_singleton && i < group->num_procs; i++)
        signal_rank(&group->downstreams[i], number);
}

/* A rank that has aborted is waiting already, and its message may be passing through a filter. */
static void suspend_ranks(void)
{
    for (int i = 0; i < rank_count; i++)
        if (!ranks[i].has_aborted)
            signal_rank(ranks[i].process, SIGSTOP);
    send_up(EM_CMD_SUSPEND_RANKS, NULL, 0);
}

static void kill_ranks(void)
{
    for (rank *r = ranks; r < ranks + rank_count; r++)
        r->is_killed_here = !(r->pmi_has_ended && r->in_mpi) && r->process->exit_status != SIGKILL;
    is_killing = true;
    signal_ranks(SIGKILL);
}

static _Noreturn void leave(int status)
{
    (void)HYDT_topo_finalize(); /* removes a temporary file */
    exit(status);
}

static _Noreturn void abandon_ranks(const char *cause)
{
    signal_ranks(SIGKILL);
    em_proxy_audit_failure(em_first_complaint() ? em_first_complaint() : cause);
    leave(EXIT_FAILURE);
}

/* Hydra has printed the reason. */
static _Noreturn void fail(void)
{
    send_up(EM_CMD_PROXY_FAILED, NULL, 0);
    abandon_ranks("a proxy failed");
}

static void pass_request_up(const rank *r)
{
    int fd = r->process->pmi_fd;
    char *text = em_control_write(fd, "\n", 1) == 1 ? em_frame_receive(fd) : NULL;
    if (text)
        em_control_send_request(HYD_pmcd_pmip.upstream.control, HYD_pmcd_pmip.local.id,
                                r->process->idx, text);
    free(text);
}

static void pass_answer_down(int size)
{
    int asker = 0;
    char *text = em_control_read_request(HYD_pmcd_pmip.upstream.control, size, &asker);
    if (text)
        (void)em_frame_send(ranks[asker].process->pmi_fd, text);
    free(text);
}

bool em_ranks_take_message(const struct HYD_pmcd_hdr *header)
{
    if (!header)
        abandon_ranks("mpiexec was killed, or the connection to it broke");
    switch ((int)header->cmd) {
    case EM_CMD_SUSPEND_RANKS:
        suspend_ranks();
        return true;
    case EM_CMD_KILL_RANKS:
        kill_ranks();
        return true;
    case EM_CMD_REQUEST:
        pass_answer_down(header->buflen);
        return true;
    case CMD_SIGNAL:
        signal_ranks(header->u.data);
        return true;
    case CMD_STDIN:
        if (em_stdin_deliver(HYD_pmcd_pmip.upstream.control, header->buflen, &ranks->process->in))
            fail();
        return true;
    default:
        return false;
    }
}

static bool take_abort(rank *r, const char *line)
{
    em_rank_event event = {.kind = EM_RANK_ABORTED};
    bool of_world;
    if (!em_notice_parse_abort(line, &event.code, &of_world, &event.reason))
        return false;
    r->has_aborted = of_world || HYD_pmcd_pmip.user_global.auto_cleanup;
    if (r->has_aborted)
        report(r, event);
    else
        (void)em_control_write(r->process->pmi_fd, "\n", 1);
    return true;
}

bool em_ranks_take_pmi_line(struct pmip_downstream *process, const char *line, int command)
{
    rank *r = &ranks[process->idx];
    if (PMIP_pg_0()->is_singleton)
        return false;
    if (em_notice_parse_in_mpi(line, &r->in_mpi) || em_proxy_takes_audit_line(line) ||
        take_abort(r, line))
        return true;
    if (em_notice_is_request(line)) {
        pass_request_up(r);
        return true;
    }

    em_pmi_verdict verdict = em_screen_command(&r->screening, line, command == PMIU_CMD_INIT);
    if (verdict == EM_PMI_REFUSE) {
        report(r, (em_rank_event){.kind = EM_RANK_PLAINTEXT});
    } else if (command == PMIU_CMD_INIT) {
        r->starts++;
        r->in_mpi = true;
        report(r, (em_rank_event){.kind = EM_RANK_STARTED});
    }
    return verdict != EM_PMI_SERVE;
}

bool em_ranks_take_pmi_end(struct pmip_downstream *process)
{
    rank *r = &ranks[process->idx];
    int fd = process->pmi_fd;
    r->pmi_has_ended = true;
    report_end(r, 0);
    if (PMIP_pg_0()->is_singleton)
        process->out = process->err = HYD_FD_CLOSED;
    if (r->in_mpi && !HYD_pmcd_pmip.user_global.auto_cleanup) {
        process->pmi_fd = HYD_FD_CLOSED;
        return false; /* Hydra closes the socket and tells the other ranks */
    }
    /* It stays open, as an answer from mpiexec may still name it. */
    (void)HYDT_dmx_deregister_fd(fd);
    return true;
}

static void on_signal(int number)
{
    int saved = errno;
    if (number == SIGCHLD)
        (void)!write(child_pipe[1], "", 1);
    else if (!has_ranks) /* ranks that start from now on would miss this SIGTERM */
        _exit(EXIT_FAILURE);
    errno = saved;
}

void em_ranks_catch_signals(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_NOCLDSTOP};
    if (pipe2(child_pipe, O_CLOEXEC | O_NONBLOCK) != 0)
        em_give_up("the proxy cannot make a pipe: %s", strerror(errno));
    sigaction(SIGCHLD, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    /* A blocked SIGCHLD is inherited, and would never wake the proxy. */
    sigaddset(&action.sa_mask, SIGCHLD);
    pthread_sigmask(SIG_UNBLOCK, &action.sa_mask, NULL);
}

static HYD_status reap_ranks(int pipe, HYD_event_t events, void *unused)
{
    (void)events, (void)unused;
    char wakeups[256];
    (void)!read(pipe, wakeups, sizeof wakeups);
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        struct pmip_downstream *process = PMIP_find_downstream_by_pid(pid);
        if (!process)
            continue;
        process->exit_status = status;
        if (killpg(pid, 0) != 0) /* another process may now get this id */
            process->pid = -1;
    }
    return HYD_SUCCESS;
}

static void adopt_ranks(struct pmip_pg *group)
{
    ranks = calloc((size_t)group->num_procs, sizeof *ranks);
    if (!ranks || HYDT_dmx_register_fd(1, child_pipe, HYD_POLLIN, NULL, reap_ranks) != HYD_SUCCESS)
        fail();
    rank_count = group->num_procs;
    for (int i = 0; i < rank_count; i++)
        ranks[i].process = &group->downstreams[i];
    if (group->is_singleton) { /* it started mpiexec, and is no child of the proxy */
        group->downstreams->pid = -1;
        group->downstreams->exit_status = 0;
    }
    has_ranks = true;
}

/* Returns true once all are reported. A rank's last PMI lines come first, as they say whether it
 * finalised. Status 0 ends nothing yet: a wrapper may have left the program running. */
static bool report_exits(void)
{
    bool all = true;
    for (rank *r = ranks; r < ranks + rank_count; r++) {
        if (!r->exit_is_reported && is_reaped(r->process) &&
            unread_bytes(r->process->pmi_fd) == 0) {
            r->exit_is_reported = true;
            if (r->process->exit_status != 0)
                report_end(r, r->process->exit_status);
        }
        all &= r->exit_is_reported;
    }
    return all;
}

/* The pipe may never close: a process that has left its rank's group was not killed. */
static void forward_unread(const rank *r, int pipe, enum HYD_pmcd_cmd command)
{
    char bytes[HYD_TMPBUF_SIZE];
    struct HYD_pmcd_hdr header = {.cmd = command, .u.io.rank = r->process->pmi_rank};
    for (ssize_t left = unread_bytes(pipe), got; left > 0; left -= got) {
        got = read(pipe, bytes, sizeof bytes);
        if (got <= 0 || PMIP_send_hdr_upstream(PMIP_pg_0(), &header, bytes, (int)got))
            return;
    }
}

static void report_statuses(void)
{
    for (rank *r = ranks; r < ranks + rank_count; r++) {
        if (is_killing) {
            forward_unread(r, r->process->out, CMD_STDOUT);
            forward_unread(r, r->process->err, CMD_STDERR);
        }
        if (!r->pmi_has_ended)
            report_end(r, 0);
    }
    int *statuses = PMIP_pg_get_exit_status_list(PMIP_pg_0());
    if (!statuses)
        fail();
    send_up(CMD_EXIT_STATUS, statuses, (size_t)rank_count * sizeof *statuses);
    MPL_free(statuses);
}

/* What mpiexec sent before it had the statuses no longer matters. */
static void await_release(void)
{
    static char body[HYD_TMPBUF_SIZE + 1];
    int fd = HYD_pmcd_pmip.upstream.control;
    for (struct HYD_pmcd_hdr header; em_control_read(fd, &header, sizeof header, sizeof header);) {
        for (int left = header.buflen, size; left > 0; left -= size) {
            size = MPL_MIN(left, HYD_TMPBUF_SIZE);
            if (!em_control_read(fd, body, size, sizeof body))
                return;
            body[size] = '\0';
            if ((int)header.cmd == EM_CMD_CAUSE)
                em_proxy_audit_failure(body);
        }
        if ((int)header.cmd == EM_CMD_REQUEST)
            free(em_frame_receive(fd));
    }
}

void em_ranks_watch(void)
{
    /* Ranks must not hold the connection open after the proxy has died. */
    (void)HYDU_sock_cloexec(HYD_pmcd_pmip.upstream.control);
    unsetenv("HYDI_CONTROL_FD");

    do {
        if (HYDT_dmx_wait_for_event(-1) != HYD_SUCCESS)
            fail();
        if (!ranks && PMIP_pg_0())
            adopt_ranks(PMIP_pg_0());
    } while (!ranks || !report_exits() || (PMIP_has_open_stdoe() && !is_killing));
    report_statuses();
    await_release();
    leave(EXIT_SUCCESS);
}
