#include "job/audit.h"

#include <fcntl.h>
#include <json.h>
#include <pthread.h>

#include "base/hex.h"
#include "crypto/secret.h"
#include "job/audit_file.h"
#include "job/audit_path.h"
#include "job/directory.h"
#include "job/mpich.h"
#include "job/report.h"
#include "job/reserve.h"
#include "keys/handover.h"

/* It reports a second lock by one thread, as when a signal's handler calls MPI_Abort. */
static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static uint8_t random_id[EM_AUDIT_ID_BYTES];
static char id[EM_AUDIT_ID_DIGITS + 1];
static struct json_object *report;
static em_audit_path path;
static FILE *stream;
static bool has_proxy;
static int proxy_socket;

/* The process in which the job is running, and has a report file. Otherwise 0. */
static pid_t reporter;

static void set_text(const char *field, const char *text)
{
    json_object_object_add(report, field, text ? json_object_new_string(text) : NULL);
}

static void set_number(const char *field, int64_t number)
{
    json_object_object_add(report, field, json_object_new_int64(number));
}

static void name_scheduler(void)
{
    static const struct {
        const char *name, *sign, *job_id;
    } schedulers[] = {{"Slurm", "SLURM_JOB_ID", "SLURM_JOB_ID"},
                      {"PBS", "PBS_JOBID", "PBS_JOBID"},
                      {"LSF", "LSB_JOBID", "LSB_JOBID"},
                      {"SGE", "SGE_ROOT", "JOB_ID"}};
    const char *name = NULL, *job_id = NULL;
    for (size_t i = 0; i < sizeof schedulers / sizeof *schedulers && !job_id; i++) {
        job_id = getenv(schedulers[i].sign) ? getenv(schedulers[i].job_id) : NULL;
        name = job_id ? schedulers[i].name : NULL;
    }
    set_text("scheduler", name);
    set_text("scheduler_job_id", job_id);
}

/* Not the arguments, which may hold secrets. */
static void name_program(void)
{
    char file[PATH_MAX] = "";
    set_text("program", program_invocation_name);
    set_text("executable", readlink("/proc/self/exe", file, sizeof file - 1) > 0 ? file : NULL);
}

/* Until the launcher has passed the others' names on, and on any rank but 0, only this host's. */
static void name_hosts(bool knows_all)
{
    struct json_object *names = json_object_new_array();
    for (int node = 0; node < (knows_all ? MPIR_Process.num_nodes : 1); node++) {
        char name[HOST_NAME_MAX + 1] = "";
        if (node == 0)
            gethostname(name, HOST_NAME_MAX);
        else
            em_directory_get("host", MPIR_Process.node_root_map[node], name, HOST_NAME_MAX);
        json_object_array_add(names, json_object_new_string(name));
    }
    json_object_object_add(report, "host_names", names);
}

static void create_report(void)
{
    MPL_hex_encode(EM_AUDIT_ID_BYTES, random_id, id);
    report = json_object_new_object();
    set_number("format", 1);
    set_text("version", EM_VERSION);
    set_text("id", id);
    em_audit_set_outcome(report, EM_OUTCOME_UNFINISHED, NULL);
    set_number("started", time(NULL));
    set_text("user", NULL); /* looked up only by a rank that writes */
    set_number("uid", geteuid());
    name_scheduler();
    name_program();
    set_number("ranks", MPIR_Process.size);
    set_number("hosts", MPIR_Process.num_nodes);
    name_hosts(false);
    json_object_object_add(report, "facts", json_object_new_object());
    json_object_object_add(report, "counts", json_object_new_object());
}

/* A stream gets the report once, when its outcome is known. */
static int write_report(em_outcome outcome, const char *cause)
{
    set_text("user", em_user_name());
    em_audit_set_outcome(report, outcome, cause);
    if (!path.is_stream)
        return em_audit_file_replace(path.text, report);
    if (!stream || outcome == EM_OUTCOME_UNFINISHED)
        return 0;
    FILE *out = stream;
    stream = NULL;
    return em_audit_write_and_close(out, report);
}

static int open_stream(int flags)
{
    int fd = open(path.text, O_WRONLY | O_NOCTTY | O_CLOEXEC | flags);
    stream = fd < 0 ? NULL : fdopen(fd, "w");
    path.is_stream = true;
    return stream ? 0 : -1;
}

/* A file that may be written but not replaced, as in another's folder, is used like a stream. */
static int open_file(void)
{
    if (path.is_stream)
        return open_stream(O_APPEND);
    bool exists = access(path.text, F_OK) == 0;
    if (exists && access(path.text, W_OK) != 0)
        return -1;
    if (write_report(EM_OUTCOME_UNFINISHED, NULL) == 0)
        return 0;
    return exists && errno != ENOSPC && errno != EDQUOT ? open_stream(O_TRUNC | O_NOFOLLOW) : -1;
}

/* The proxy outlives its ranks, and hears from mpiexec why a job has ended. */
static void tell_proxy(void)
{
    char hex[2 * PATH_MAX + 1];
    em_hex_encode(hex, (const uint8_t *)path.text, strlen(path.text));
    dprintf(proxy_socket, EM_AUDIT_COMMAND "%d %s %s\n", MPIR_Process.rank, id, hex);
}

static int find_path(em_error *error)
{
    const char *setting = MPIR_CVAR_ENCRYPT_REPORT_FILE;
    int result = em_audit_path_find(&path, setting, id, error);
    if (result != 0 || path.is_stream || strstr(setting, "%j") || !em_handover_parent_port())
        return result;
    /* A spawned job has its parent's setting, and must not replace that job's report. */
    char own[PATH_MAX + 4];
    snprintf(own, sizeof own, "%s.%%j", setting);
    return em_audit_path_find(&path, own, id, error);
}

/* Now, so that a bad path stops the job before it runs and no old report passes for this job's. */
static int start_on_rank_0(em_error *error)
{
    em_error cause;
    if (!report)
        create_report();
    if (find_path(&cause) != 0 || (open_file() != 0 && em_fail(&cause, "%s", strerror(errno))))
        return em_fail(error,
                       "cannot write the report to %s: %s. Set MPIR_CVAR_ENCRYPT_REPORT_FILE to a "
                       "file that rank 0 can write, such as /tmp/%%u-%%j.json.",
                       MPIR_CVAR_ENCRYPT_REPORT_FILE, cause.text);
    reporter = getpid();
    if (has_proxy && !path.is_stream)
        tell_proxy();
    return 0;
}

/* The others write only if the job fails. Their host may lack the folder, which is no error. */
static void start_on_another_rank(void)
{
    em_error ignored;
    if (!report) {
        em_directory_get("id", 0, random_id, sizeof random_id);
        create_report();
    }
    reporter = getpid();
    if (has_proxy && MPIR_Process.local_rank == 0 && find_path(&ignored) == 0 && !path.is_stream)
        tell_proxy();
}

/* Through the launcher, since a report matters most when the ranks cannot reach each other. */
static int share_id_and_hosts(em_error *error)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    if (MPIR_Process.rank == 0)
        em_directory_put("id", random_id, sizeof random_id);
    else if (MPIR_Process.local_rank == 0)
        em_directory_put("host", host, strlen(host));
    return em_directory_wait_for_all(error);
}

int em_audit_start(em_error *error)
{
    static int starts;
    bool is_first = starts++ == 0, is_wanted = MPIR_CVAR_ENCRYPT_REPORT_FILE[0];
    has_proxy = em_handover_job_id(NULL, 0) && MPL_env2int("PMI_FD", &proxy_socket) > 0;
    if (is_first)
        em_random(random_id, sizeof random_id);
    if (is_wanted && MPIR_Process.rank == 0 && start_on_rank_0(error) != 0)
        return -1;
    if (is_first && MPIR_Process.size > 1 && share_id_and_hosts(error) != 0)
        return -1;
    if (is_wanted && MPIR_Process.rank > 0) {
        start_on_another_rank();
    } else if (is_wanted && MPIR_Process.num_nodes > 1) {
        name_hosts(true);
        write_report(EM_OUTCOME_UNFINISHED, NULL);
    }
    return 0;
}

/* A copy, because other threads may state facts while a failure is being noted. */
static void copy_facts(void)
{
    struct json_object *facts = NULL;
    if (json_object_deep_copy(em_report_facts(), &facts, NULL) == 0)
        json_object_object_add(report, "facts", facts);
}

void em_audit_note_facts(void)
{
    if (!reporter || MPIR_Process.rank > 0)
        return;
    copy_facts();
    write_report(EM_OUTCOME_UNFINISHED, NULL);
}

void em_audit_note_completion(void)
{
    pthread_mutex_lock(&lock);
    if (reporter && MPIR_Process.rank == 0) {
        copy_facts();
        em_report_add_counts(json_object_object_get(report, "counts"), em_report_counts());
        if (write_report(EM_OUTCOME_COMPLETED, NULL) != 0) {
            fprintf(stderr,
                    "Encrypted MPICH: cannot write the report to %s: %s. Here it is instead.\n",
                    path.text, strerror(errno));
            em_report_print(stderr);
        }
    }
    reporter = 0;
    pthread_mutex_unlock(&lock);
}

/* A failed authentication must be on record somewhere, even if this host cannot see rank 0's file
 * and the launcher does not carry the cause there. Other failures often happen on every rank at
 * once, so they are left to the proxy where there is one. */
static void note_failure_on_another_rank(em_outcome outcome, const char *cause)
{
    em_error ignored;
    bool must_be_kept = outcome == EM_OUTCOME_AUTHENTICATION_FAILED;
    if ((has_proxy && !must_be_kept) || find_path(&ignored) != 0 || path.is_stream)
        return;
    if (!em_audit_file_note_failure(path.text, id, cause) && must_be_kept)
        write_report(outcome, cause);
}

void em_audit_note_failure(const char *cause)
{
    if (reporter != getpid() || pthread_mutex_lock(&lock) != 0)
        return;
    em_reserve_release();
    if (MPIR_Process.rank == 0)
        write_report(em_outcome_of_failure(cause), cause);
    else
        note_failure_on_another_rank(em_outcome_of_failure(cause), cause);
    pthread_mutex_unlock(&lock);
}

/* A library's destructor runs after the program's exit handlers, which may call MPI_Finalize. */
__attribute__((destructor)) static void note_early_exit(void)
{
    char cause[64];
    snprintf(cause, sizeof cause, "rank %d exited before MPI_Finalize", MPIR_Process.rank);
    em_audit_note_failure(cause);
}
