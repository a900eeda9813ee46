/* The sealed exchanges that begin and end a job, along a tree of all ranks.
 *
 * At the start each rank connects to its children, which proves that they hold its key, and passes
 * down the settings that must agree and rank 0's fresh job value. At the end the report's counts
 * go up, and the permission to close comes down. */
#include "mpid/sealed/netmod.h"

#include <json.h>

#include "base/clock.h"
#include "net/tree_shape.h"

#define TEXT_MAX_BYTES 512

static struct json_object *settings;
static uint8_t job_value[EM_JOB_VALUE_BYTES];
static bool has_job_value, is_released;
static int finished_children;

static int parent(void)
{
    return em_tree_parent(MPIR_Process.rank);
}

static int child(int index)
{
    return em_tree_child(MPIR_Process.rank, index);
}

static int child_count(void)
{
    return em_tree_child_count(MPIR_Process.rank, MPIR_Process.size);
}

static void send_to(int rank, int handler, const void *header, size_t size)
{
    em_net_send(rank,
                &(em_message){.handler = (uint8_t)handler, .header = header, .header_size = size});
}

/* Sends `first` and `second`, each ended by a zero byte, after a number. */
static void send_texts(int rank, int handler, uint64_t number, const char *first,
                       const char *second)
{
    char header[sizeof number + 2 * (size_t)(TEXT_MAX_BYTES + 1)];
    memcpy(header, &number, sizeof number);
    int size = sprintf(header + sizeof number, "%.*s%c%.*s", TEXT_MAX_BYTES, first, 0,
                       TEXT_MAX_BYTES, second);
    send_to(rank, handler, header, sizeof number + (size_t)size + 1);
}

void em_agree_on(const char *setting, const char *value)
{
    if (!settings)
        settings = json_object_new_object();
    json_object_object_add(settings, setting, json_object_new_string(value));
}

static void check_setting(int rank, const char *setting, const char *value)
{
    struct json_object *found = json_object_object_get(settings, setting);
    const char *own = found ? json_object_get_string(found) : "unknown";
    if (strncmp(own, value, TEXT_MAX_BYTES) == 0)
        return;
    em_location here, there;
    em_directory_locate(MPIR_Process.rank, &here);
    em_directory_locate(rank, &there);
    em_abort("ranks disagree on %s: rank %d on host %s has \"%s\", but rank %d on host %s has "
             "\"%s\". Give every rank the same installation and settings.",
             setting, rank, there.host, value, MPIR_Process.rank, here.host, own);
}

void em_tree_deliver(int rank, int handler, const char *header)
{
    const char *first = header + sizeof(uint64_t);
    switch (handler) {
    case EM_HANDLER_SETTING:
        check_setting(rank, first, first + strlen(first) + 1);
        break;
    case EM_HANDLER_JOB_VALUE:
        MPIR_Assertp(!has_job_value && rank == parent());
        memcpy(job_value, header, sizeof job_value);
        has_job_value = true;
        break;
    case EM_HANDLER_COUNT:
        em_report_count(first, first + strlen(first) + 1, *(const uint64_t *)header);
        break;
    case EM_HANDLER_FINISHED:
        finished_children++;
        break;
    default:
        is_released = true;
    }
}

static void poll_until(double deadline)
{
    if (em_net_progress())
        return;
    if (em_now_coarse() > deadline)
        em_abort(
            "rank %d waited %d seconds for rank %d during initialisation. Check that all hosts "
            "reach each other and hold the same key; MPIR_CVAR_ENCRYPT_TIMEOUT sets the wait.",
            MPIR_Process.rank, MPIR_CVAR_ENCRYPT_TIMEOUT, has_job_value ? child(0) : parent());
    em_idle();
}

static void pass_down_agreement(int rank)
{
    json_object_object_foreach(settings, setting, value)
        send_texts(rank, EM_HANDLER_SETTING, 0, setting, json_object_get_string(value));
    send_to(rank, EM_HANDLER_JOB_VALUE, job_value, sizeof job_value);
}

/* MPICH's launcher barrier follows, so no rank connects under the job value before all know it. */
void em_tree_agree(void)
{
    /* The margin lets a parent that cannot connect report that first, with its reason. */
    double deadline = em_now_coarse() + MPIR_CVAR_ENCRYPT_TIMEOUT + 5;
    has_job_value = MPIR_Process.rank == 0;
    em_random(job_value, sizeof job_value);
    while (!has_job_value)
        poll_until(deadline);
    em_net_answer_with(job_value);
    for (int i = 0; i < child_count(); i++)
        pass_down_agreement(child(i));
    while (child_count() > 0 && em_net_is_sending())
        poll_until(deadline);
    em_net_dial_with(job_value);
    json_object_put(settings);
    settings = NULL;
    finished_children = 0;
    is_released = false;
}

/* Shared memory may still hold messages that another rank needs answered. MPID_Progress_test
 * does nothing once the world communicator is gone. */
static void serve_others(void)
{
    MPID_Progress_state shared_memory = {
        .flag = MPIDI_global.is_initialized ? MPIDI_PROGRESS_SHM : 0, .vci_count = 1};
    if (!em_net_progress())
        MPIDI_progress_test(&shared_memory);
}

static bool is_sending(void)
{
    return em_net_is_sending() || em_postponed_any();
}

static void pass_up_count(const char *section, const char *name, uint64_t count)
{
    send_texts(parent(), EM_HANDLER_COUNT, count, section, name);
}

void em_tree_finish(void (*count)(void))
{
    while (is_sending() || finished_children < child_count())
        serve_others();
    count();
    if (MPIR_Process.rank > 0) {
        em_report_each_count(pass_up_count);
        send_to(parent(), EM_HANDLER_FINISHED, NULL, 0);
        while (!is_released)
            serve_others();
    }
    for (int i = 0; i < child_count(); i++)
        send_to(child(i), EM_HANDLER_RELEASE, NULL, 0);
    while (em_net_is_sending())
        serve_others();
}
