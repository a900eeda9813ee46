#include "pm/hydra/job_end.h"

#include "base/clock.h"
#include "bscu.h"
#include "hydra_server.h"
#include "pm/complain.h"
#include "pm/hydra/control.h"
#include "pm/hydra/family.h"
#include "pm/hydra/order.h"
#include "pm/hydra/stdin.h"
#include "pm/mpiexec.h"
#include "pm/outcome.h"
#include "pm/request.h"
#include "pmiserv.h"
#include "pmiserv_common.h"

/* How long a failed job waits for silent launchers. An ssh to a dead host never exits. */
#define LAUNCHER_SILENCE_SECONDS 5
#define HYDRA_FAILURE 255

static struct HYD_proxy *proxies;
static int proxy_count;
static bool *is_suspended; /* for each proxy */
static em_outcome outcome;
static int launcher_status;     /* not 0 once the job has failed for a reason outside its ranks */
static const char *hydra_cause; /* for a failure that is printed in Hydra's words */

/* A spawned job's failure is its own, unless a signal to this mpiexec has caused it. */
static bool was_asked_to_end;
static int spawned_status;

bool em_job_has_failed(void)
{
    return launcher_status != 0 || hydra_cause || em_outcome_ends_job(&outcome);
}

/* Returns true for the job's first failure outside its ranks; later ones follow from it. */
static bool note_failure(int status)
{
    bool is_first = launcher_status == 0;
    if (is_first)
        launcher_status = status;
    return is_first;
}

static bool has_connected(const struct HYD_proxy *proxy)
{
    return proxy->node->control_fd != HYD_FD_UNSET;
}

static bool has_ranks(const struct HYD_proxy *proxy)
{
    return has_connected(proxy) && proxy->control_fd != HYD_FD_CLOSED;
}

static bool is_unfinished(const struct HYD_proxy *proxy)
{
    return proxy->control_fd != HYD_FD_CLOSED;
}

static bool is_unconnected(const struct HYD_proxy *proxy)
{
    return !has_connected(proxy);
}

static bool has_running_ranks(const struct HYD_proxy *proxy)
{
    return has_ranks(proxy) && !is_suspended[proxy->proxy_id];
}

static bool any_proxy(bool (*condition)(const struct HYD_proxy *))
{
    for (int i = 0; i < proxy_count; i++)
        if (condition(&proxies[i]))
            return true;
    return false;
}

/* Hydra neither reads from the proxy nor writes to it again. The connection stays open. */
static void retire(struct HYD_proxy *proxy)
{
    (void)HYDT_dmx_deregister_fd(proxy->control_fd);
    proxy->control_fd = HYD_FD_CLOSED;
}

static void lose(struct HYD_proxy *proxy)
{
    retire(proxy);
    if (note_failure(EXIT_FAILURE))
        em_complain("mpiexec has lost its proxy on host %s, and ends the job. The proxy was "
                    "killed, or the host or the network failed",
                    proxy->node->hostname);
}

static void take_rank_event(struct HYD_proxy *proxy, int size)
{
    em_rank_event event = {0};
    if (em_control_read(proxy->control_fd, &event, size,
                        offsetof(em_rank_event, reason) + sizeof event.reason - 1))
        em_outcome_note(&outcome, &event, proxy->node->hostname);
    else
        lose(proxy);
}

static void take_statuses(struct HYD_proxy *proxy, int size)
{
    size_t count = (size_t)proxy->proxy_process_count;
    proxy->exit_status = MPL_calloc(count, sizeof(int), MPL_MEM_OTHER);
    if (proxy->exit_status &&
        em_control_read(proxy->control_fd, proxy->exit_status, size, count * sizeof(int)))
        retire(proxy);
    else
        lose(proxy);
}

static void take_request(struct HYD_proxy *proxy, int size)
{
    int asker = 0;
    char *request = em_control_read_request(proxy->control_fd, size, &asker);
    if (!request) {
        lose(proxy);
        return;
    }
    char *answer = em_family_answer(request);
    em_control_send_request(proxy->control_fd, proxy->proxy_id, asker, answer);
    free(answer);
    free(request);
}

bool em_job_take_message(struct HYD_proxy *proxy, const struct HYD_pmcd_hdr *header)
{
    if (!header) {
        lose(proxy);
        return true;
    }
    switch ((int)header->cmd) {
    case EM_CMD_RANK_EVENT:
        take_rank_event(proxy, header->buflen);
        return true;
    case EM_CMD_REQUEST:
        take_request(proxy, header->buflen);
        return true;
    case EM_CMD_SUSPEND_RANKS:
        is_suspended[proxy->proxy_id] = true;
        return true;
    case CMD_EXIT_STATUS:
        take_statuses(proxy, header->buflen);
        return true;
    case EM_CMD_PROXY_FAILED:
        retire(proxy);
        if (note_failure(HYDRA_FAILURE))
            em_complain("the proxy on host %s cannot run its ranks, which ends the job. Its own "
                        "message gives the reason",
                        proxy->node->hostname);
        return true;
    case CMD_STDIN:
        if (em_stdin_send_next(proxy) != HYD_SUCCESS)
            note_failure(HYDRA_FAILURE);
        return true;
    default:
        return false;
    }
}

/* `proxy` is NULL for a launcher such as srun, which starts them all. */
static void take_launcher_exit(const struct HYD_proxy *proxy, int status)
{
    bool too_soon = proxy ? is_unconnected(proxy)
                          : any_proxy(is_unconnected) || (status != 0 && any_proxy(has_ranks));
    if (too_soon && note_failure(HYDRA_FAILURE))
        em_complain("Launch proxy failed: the launcher for %s%s %s %d. Look for its own message, "
                    "and check that Encrypted MPICH is at the same path on every host",
                    proxy ? "host " : "the job", proxy ? proxy->node->hostname : "",
                    WIFEXITED(status) ? "exited with status" : "was killed by signal",
                    WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

static void reap_launchers(void)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        struct HYD_proxy_pid *launcher = HYDT_bscu_pid_list_find(pid);
        if (launcher) {
            launcher->pid = -1;
            take_launcher_exit(launcher->proxy, status);
        }
        if (em_family_note_exit(pid) && was_asked_to_end && status != 0)
            spawned_status = status;
    }
}

static void forward_signal(int number)
{
    /* Ranks that start later would miss the request to end. */
    bool asks_to_end = number == SIGINT || number == SIGTERM || number == SIGQUIT;
    was_asked_to_end |= asks_to_end;
    if (asks_to_end && any_proxy(is_unconnected) && note_failure(HYDRA_FAILURE))
        em_complain("mpiexec got signal %d (%s) while starting the job, and ends it", number,
                    strsignal(number));
    for (int i = 0; i < proxy_count; i++)
        if (has_ranks(&proxies[i]))
            (void)HYD_pmcd_pmiserv_send_signal(&proxies[i], number);
    em_family_signal(number);
}

static HYD_status take_signal(int pipe, HYD_event_t events, void *unused)
{
    (void)events, (void)unused;
    struct HYD_cmd signal;
    if (!em_control_read(pipe, &signal, sizeof signal, sizeof signal))
        return HYD_INTERNAL_ERROR;
    if (signal.type == HYD_CLEANUP) /* a proxy kills its ranks when mpiexec has gone */
        em_give_up("mpiexec ends the job at a second Ctrl-C");
    if (signal.type == HYD_SIGCHLD)
        reap_launchers();
    else
        forward_signal(signal.signum);
    return HYD_SUCCESS;
}

/* Returns false if nothing happened for `seconds`. A suspension makes that no longer. */
static bool serve(int seconds)
{
    static bool has_erred;
    HYD_status status = HYDT_dmx_wait_for_event(seconds);
    if (status == HYD_SUCCESS || status == HYD_TIMED_OUT)
        return status == HYD_SUCCESS;
    /* Hydra has printed the error. One that repeats would keep the job from ending in order. */
    if (has_erred)
        exit(HYDRA_FAILURE);
    has_erred = true;
    hydra_cause = "mpiexec failed";
    return true;
}

/* Sends `command` to every proxy with ranks, and waits until none `owes_answer`. */
static void command_all(int command, bool (*owes_answer)(const struct HYD_proxy *))
{
    for (int i = 0; i < proxy_count; i++)
        if (has_ranks(&proxies[i]))
            em_control_send(proxies[i].control_fd, i, command, NULL, 0);
    for (int silence = 0; any_proxy(owes_answer) && silence <= em_mpiexec_timeout();)
        silence += !serve(1);
    for (int i = 0; i < proxy_count; i++)
        if (owes_answer(&proxies[i]))
            lose(&proxies[i]);
}

static void send_cause(const struct HYD_proxy *proxy, const char *cause)
{
    if (cause && *cause)
        em_control_send(proxy->node->control_fd, proxy->proxy_id, EM_CMD_CAUSE, cause,
                        strlen(cause));
}

static void release_proxies(void)
{
    for (struct HYD_proxy *proxy = proxies; proxy < proxies + proxy_count; proxy++) {
        if (!has_connected(proxy))
            continue;
        if (proxy->exit_status && em_job_has_failed()) {
            send_cause(proxy, hydra_cause);
            send_cause(proxy, em_first_complaint());
            send_cause(proxy, outcome.abort_reason.text);
        }
        close(proxy->node->control_fd);
    }
}

static bool any_launcher_runs(void)
{
    for (int i = 0; i < HYD_bscu_pid_count; i++)
        if (HYD_bscu_pid_list[i].pid > 0)
            return true;
    return false;
}

/* Each launcher leads a process group. */
static void end_launchers(bool all)
{
    for (int i = 0; i < HYD_bscu_pid_count; i++) {
        const struct HYD_proxy_pid *launcher = &HYD_bscu_pid_list[i];
        bool is_starting =
            launcher->proxy ? is_unconnected(launcher->proxy) : any_proxy(is_unconnected);
        if (launcher->pid > 0 && (all || is_starting))
            killpg(launcher->pid, SIGTERM);
    }
}

/* What a launcher has still to print is often the reason for a failure. */
static void await_launchers(void)
{
    end_launchers(false);
    for (int silence = 0; any_launcher_runs() && silence < LAUNCHER_SILENCE_SECONDS;) {
        if (!serve(1) && em_job_has_failed()) {
            silence++;
            end_launchers(false); /* one that had only just been forked has missed the signal */
        }
    }
    while (serve(0))
        continue;
    end_launchers(true);
}

static void watch_signals(void)
{
    if (HYDT_dmx_register_fd(1, &HYD_server_info.cmd_pipe[0], HYD_POLLIN, NULL, take_signal))
        em_give_up("mpiexec is out of memory");

    /* A blocked SIGCHLD is inherited, and would never wake mpiexec. */
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    pthread_sigmask(SIG_UNBLOCK, &child, NULL);
}

static void begin(void)
{
    struct HYD_pg *group = PMISERV_pg_by_id(0);
    proxies = group->proxy_list;
    proxy_count = group->proxy_count;
    outcome.ranks = group->pg_process_count;
    outcome.survives_ranks = !HYD_server_info.user_global.auto_cleanup;
    is_suspended = calloc((size_t)proxy_count, sizeof *is_suspended);
    if (!is_suspended || HYDT_dmx_deregister_fd(HYD_server_info.cmd_pipe[0]) != HYD_SUCCESS)
        em_give_up("mpiexec is out of memory");
    watch_signals();
}

static bool is_late(int time_limit, double start)
{
    static bool has_said_so;
    if (time_limit <= 0 || em_now() <= start + time_limit)
        return false;
    if (!has_said_so)
        HYDU_dump(stdout, "APPLICATION TIMED OUT, TIMEOUT = %ds\n", time_limit);
    has_said_so = true;
    hydra_cause = "the job reached MPIEXEC_TIMEOUT";
    return true;
}

/* A spawned job that is still connected to one that has failed ends by itself. */
static void await_family(int time_limit, double start)
{
    while (em_family_is_alive()) {
        if (is_late(time_limit, start))
            em_family_signal(SIGKILL);
        serve(1);
    }
}

void em_job_serve_if_asked(void)
{
    if (em_order_role() != EM_SERVES_A_RANK)
        return;
    watch_signals();
    em_family_serve(EM_FAMILY_SOCKET);
    await_family(0, 0);
    exit(EXIT_SUCCESS);
}

void em_job_wait(int time_limit)
{
    begin();
    double start = em_now();
    while (any_proxy(is_unfinished) && !em_job_has_failed()) {
        if (is_late(time_limit, start))
            break;
        if (em_mpiexec_can_start())
            serve(1);
        else
            note_failure(EXIT_FAILURE);
    }
    if (em_job_has_failed()) {
        command_all(EM_CMD_SUSPEND_RANKS, has_running_ranks);
        command_all(EM_CMD_KILL_RANKS, has_ranks);
    }
    em_error failure;
    if (em_outcome_describe_failure(&outcome, &failure))
        em_complain("%s", failure.text);
    release_proxies();
    await_launchers();
    await_family(time_limit, start);
}

int em_job_status(int of_ranks)
{
    if (em_outcome_ends_job(&outcome) && em_outcome_status(&outcome) != 0)
        return em_outcome_status(&outcome);
    if (launcher_status != 0 || hydra_cause)
        return W_EXITCODE(launcher_status ? launcher_status : HYDRA_FAILURE, 0);
    return em_outcome_ends_job(&outcome) ? 0 : of_ranks ? of_ranks : spawned_status;
}
