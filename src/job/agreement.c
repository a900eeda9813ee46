#include "job/agreement.h"

#include <json.h>
#include <math.h>

#include "base/clock.h"
#include "crypto/secret.h"
#include "job/abort.h"
#include "job/directory.h"
#include "job/network.h"
#include "job/tree.h"
#include "job/wait.h"
#include "net/tree_shape.h"

/* A longer gap between two polls means that the job was suspended. */
#define LONGEST_GAP_SECONDS 0.25

/* Lets a rank that cannot connect report that first, with its reason. */
#define MARGIN_SECONDS 5

static struct json_object *settings;

static struct {
    double polled_seconds, limit_seconds, last_poll;
    const char *whom;
} waiting;

void em_agree_on(const char *setting, const char *value)
{
    if (!settings)
        settings = json_object_new_object();
    json_object_object_add(settings, setting, json_object_new_string(value));
}

/* Each connection on the way may meet an outage as long as the timeout, and TCP may take as long
 * again to try once more. */
static void start_waiting(const char *whom, int connections)
{
    waiting.whom = whom;
    waiting.limit_seconds = connections * (2.0 * MPIR_CVAR_ENCRYPT_TIMEOUT + MARGIN_SECONDS);
    waiting.polled_seconds = 0;
    waiting.last_poll = em_now_coarse();
}

static void wait_within_limit(void)
{
    if (em_net_progress(em_network))
        return;
    double now = em_now_coarse();
    waiting.polled_seconds += fmin(now - waiting.last_poll, LONGEST_GAP_SECONDS);
    waiting.last_poll = now;
    if (waiting.polled_seconds > waiting.limit_seconds)
        em_abort("rank %d waited %.0f seconds for %s during initialisation. Check that all hosts "
                 "reach each other and hold the same key; MPIR_CVAR_ENCRYPT_TIMEOUT sets the wait.",
                 MPIR_Process.rank, waiting.limit_seconds, waiting.whom);
    em_idle();
}

static int depth_in_tree(void)
{
    int depth = 0;
    for (int rank = MPIR_Process.rank; rank > 0; rank = em_tree_parent(rank))
        depth++;
    return depth;
}

static void check_setting(const char *setting, const char *value)
{
    struct json_object *found = json_object_object_get(settings, setting);
    const char *own = found ? json_object_get_string(found) : "unknown";
    if (strcmp(own, value) == 0)
        return;
    int parent = em_tree_parent(MPIR_Process.rank);
    em_location here, there;
    em_directory_locate(MPIR_Process.rank, &here);
    em_directory_locate(parent, &there);
    em_abort("ranks disagree on %s: rank %d on host %s has \"%s\", but rank %d on host %s has "
             "\"%s\". Give every rank the same installation and settings.",
             setting, parent, there.host, value, MPIR_Process.rank, here.host, own);
}

/* The note is the job value in hex, and then the settings as a JSON object. */
#define HEX_DIGITS ((size_t)2 * EM_JOB_VALUE_BYTES)

static void hear_from_parent(uint8_t job_value[EM_JOB_VALUE_BYTES])
{
    char parent[32];
    snprintf(parent, sizeof parent, "rank %d", em_tree_parent(MPIR_Process.rank));
    start_waiting(parent, depth_in_tree());
    const char *note = em_tree_receive_from_parent(wait_within_limit);
    waiting.whom = NULL;
    char hex[HEX_DIGITS + 1];
    MPL_strncpy(hex, note, sizeof hex);
    MPIR_Assertp(MPL_hex_decode(EM_JOB_VALUE_BYTES, hex, job_value) == 0);
    struct json_object *theirs = json_tokener_parse(note + HEX_DIGITS);
    MPIR_Assertp(json_object_is_type(theirs, json_type_object));
    json_object_object_foreach(theirs, setting, value)
        check_setting(setting, json_object_get_string(value));
    json_object_put(theirs);
}

static void tell_children(const uint8_t job_value[EM_JOB_VALUE_BYTES])
{
    char note[EM_HEADER_MAX_BYTES];
    MPL_hex_encode(EM_JOB_VALUE_BYTES, job_value, note);
    snprintf(note + HEX_DIGITS, sizeof note - HEX_DIGITS, "%s",
             json_object_to_json_string_ext(settings, JSON_C_TO_STRING_PLAIN));
    start_waiting("the ranks that it connects to", 1);
    em_tree_send_down(note, wait_within_limit);
}

void em_agreement_run(void)
{
    if (MPIR_Process.size > 1) {
        uint8_t job_value[EM_JOB_VALUE_BYTES];
        if (MPIR_Process.rank == 0)
            em_random(job_value, sizeof job_value);
        else
            hear_from_parent(job_value);
        em_net_answer_with(em_network, job_value);
        tell_children(job_value);
        em_net_dial_with(em_network, job_value);
    }
    json_object_put(settings);
    settings = NULL;
}
