#include "job/job.h"

#include <json.h>
#include <sys/resource.h>

#include "crypto/kdf.h"
#include "job/abort.h"
#include "job/agreement.h"
#include "job/audit.h"
#include "job/cores.h"
#include "job/directory.h"
#include "job/network.h"
#include "job/report.h"
#include "job/reserve.h"
#include "job/secret.h"
#include "job/settings.h"
#include "job/tree.h"
#include "job/wait.h"

/* For handshakes under way and the wire's own use. */
#define SPARE_DESCRIPTORS 160

/* A lost peer has usually failed, and the launcher ends this rank as soon as it knows. The peer's
 * host may be dead, so nothing can acknowledge that. */
#define LOST_PEER_SECONDS 2

#define NODE_MAP_SETTING "the launcher's map of ranks to nodes"

static bool is_running;
static em_net_config net_config;
static uint8_t job_value[EM_JOB_VALUE_BYTES];
static em_job_contact contact; /* without a key until the job is opened */

bool em_job_is_running(void)
{
    return is_running;
}

static void locate(void *context, em_peer_id peer, em_location *location)
{
    (void)context;
    if (MPIR_Process.size > 1)
        em_directory_locate(peer.rank, location);
    else
        em_location_read(location, contact.entry, contact.entry_size);
}

static int count_threads(void *context)
{
    (void)context;
    return em_threads_now();
}

static void fail(void *context, em_net_failure cause, const char *text)
{
    (void)context;
    if (cause == EM_NET_PEER_LOST)
        sleep(LOST_PEER_SECONDS);
    em_abort("%s", text);
}

void em_job_make_room_for_sockets(int count)
{
    static rlim_t granted;
    struct rlimit limit;
    rlim_t wanted = (rlim_t)count + SPARE_DESCRIPTORS;
    if (wanted <= granted || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur += MPL_MIN(wanted - granted, limit.rlim_max - limit.rlim_cur);
    granted = wanted;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static void state_facts(const em_net_config *config, const em_job_secret *secret)
{
    em_report_fact("cipher", em_aead_name(config->cipher));
    em_report_fact("provider", em_provider_name(em_aead_provider(config->cipher)));
    em_report_fact("provider_why", config->cipher == EM_AES_256_GCM ? em_provider_reason()
                                                                    : "the only one with AEGIS");
    em_report_fact("key_source", secret->source);
    em_report_fact("wire", config->wire_type->name);
    em_report_fact("wire_why", config->wire_type == &em_wire_tcp ? "the default"
                                                                 : "set by MPIR_CVAR_ENCRYPT_WIRE");
    em_report_fact("interface", MPIR_Process.size > 1 ? em_net_interfaces(em_network) : "none");
    em_report_fact("interface_why",
                   MPIR_Process.size == 1              ? "the job has one rank"
                   : config->wire_options.interface[0] ? "set by MPIR_CVAR_ENCRYPT_IFACE"
                   : config->wire_options.single_host  ? "the job is on one host"
                                                       : "each connection uses one that works");
}

static void agree_on_transport(const em_net_config *config)
{
    char text[2 * EM_HASH_BYTES + 1];
    em_agree_on("the version of Encrypted MPICH", EM_VERSION);
    em_agree_on("MPIR_CVAR_ENCRYPT_WIRE", config->wire_type->name);
    snprintf(text, sizeof text, "%d", MPIR_CVAR_ENCRYPT_REKEY_BYTES);
    em_agree_on("MPIR_CVAR_ENCRYPT_REKEY_BYTES", text);
    uint8_t digest[EM_HASH_BYTES];
    em_hash(digest, MPIR_Process.node_map, (size_t)MPIR_Process.size * sizeof(int), NULL, 0);
    MPL_hex_encode(EM_HASH_BYTES, digest, text);
    em_agree_on(NODE_MAP_SETTING, text);
}

static int start_network(const em_net_config *config, em_error *error)
{
    em_address address;
    if (MPIR_Process.num_nodes > 1)
        em_job_make_room_for_sockets(MPIR_Process.size);
    if (!(em_network = em_net_start(config, &address, error)))
        return -1;
    em_agreement_publish_cipher(config->cipher);
    if (em_directory_publish(&address, error) != 0)
        return -1;
    em_agreement_check_cipher(config->cipher);
    return 0;
}

/* A rank that exits or aborts must not have the thread at work while libraries are taken down. */
static void stop_service(void)
{
    if (em_network)
        em_net_stop_service(em_network);
}

static void start_service(void)
{
    static bool stops_at_exit;
    em_error error;
    if (!stops_at_exit)
        stops_at_exit = atexit(stop_service) == 0;
    if (em_net_start_service(em_network, &error) != 0)
        fprintf(stderr, "Encrypted MPICH: %s\n", error.text);
}

static int start(em_net_config *config, em_error *error)
{
    if (em_read_settings(config, error) != 0)
        return -1;
    const em_job_secret *secret = em_job_secret_start(error);
    if (!secret)
        return -1;
    config->job.key = secret->key;
    config->job.id = secret->job_id;
    if (config->job.size > 1 && start_network(config, error) != 0)
        return -1;
    state_facts(config, secret);
    em_audit_note_facts();
    agree_on_transport(config);
    em_agreement_run(job_value);
    em_agreement_leave_out(NODE_MAP_SETTING);
    em_agree_on("MPIR_CVAR_ENCRYPT_CIPHER", em_aead_name(config->cipher));
    /* On one host, the network only starts and ends the job. */
    if (MPIR_Process.num_nodes > 1)
        start_service();
    return 0;
}

void em_job_start(const em_net_callbacks *messages)
{
    net_config = (em_net_config){.rank = MPIR_Process.rank,
                                 .job.size = MPIR_Process.size,
                                 .wire_options.single_host = MPIR_Process.num_nodes == 1,
                                 .callbacks = *messages};
    net_config.callbacks.locate = locate;
    net_config.callbacks.threads = count_threads;
    net_config.callbacks.fail = fail;
    em_error error;
    /* The other ranks are waiting for this one, so returning the error could hang them. */
    if (start(&net_config, &error) != 0)
        em_abort("%s", error.text);
    is_running = true;
}

em_wire_options em_job_wire_options(void)
{
    em_wire_options options = net_config.wire_options;
    options.single_host = false;
    return options;
}

/* The job value makes both fresh, even where many jobs have one secret. */
static void derive_identity(em_job_identity *identity)
{
    uint8_t tag[EM_KEY_BYTES], *key = em_secret_alloc(EM_KEY_BYTES);
    if (!key)
        em_out_of_memory();
    em_job_secret_derive(key, "other jobs", job_value, sizeof job_value);
    em_job_secret_derive(tag, "job tag", job_value, sizeof job_value);
    *identity = (em_job_identity){.key = key, .size = MPIR_Process.size};
    memcpy(identity->tag, tag, sizeof identity->tag);
}

const em_job_contact *em_job_open(void)
{
    if (contact.identity.key)
        return &contact;
    em_error error;
    em_address address;
    em_net_config config = net_config;
    config.wire_options = em_job_wire_options();
    derive_identity(&contact.identity);
    if ((!em_network && !(em_network = em_net_start(&config, &address, &error))) ||
        em_net_open_to_other_jobs(em_network, &contact.identity, &address, &error) != 0)
        em_abort("%s", error.text);
    contact.entry_size = em_location_write(contact.entry, &address);
    if (MPIR_Process.num_nodes == 1)
        start_service();
    return &contact;
}

static void count_traffic(void)
{
    em_net_counts counts = em_network ? em_net_count(em_network) : (em_net_counts){0};
    em_report_count("bytes", "sealed", counts.sealed);
    em_report_count("bytes", "opened", counts.opened);
    if (counts.concealed_sent + counts.concealed_received == 0)
        return;
    em_report_count("bytes", "concealed_sent", counts.concealed_sent);
    em_report_count("bytes", "concealed_received", counts.concealed_received);
}

static void add_counts(const char *note, void *sums)
{
    struct json_object *counts = json_tokener_parse(note);
    if (!counts)
        em_out_of_memory();
    em_report_add_counts(sums, counts);
    json_object_put(counts);
}

/* Leaves the sums over all ranks with rank 0. */
static void sum_counts(void)
{
    count_traffic();
    struct json_object *counts = em_report_counts();
    em_tree_receive_from_children(add_counts, counts, em_tree_poll_network);
    em_tree_send_up(json_object_to_json_string_ext(counts, JSON_C_TO_STRING_PLAIN));
}

void em_job_stop(void)
{
    is_running = false;
    em_reserve_release();
    sum_counts();
    if (em_network)
        em_net_stop(em_network, em_idle);
    em_network = NULL;
    em_secret_free((void *)contact.identity.key, EM_KEY_BYTES);
    contact.identity.key = NULL;
    em_agreement_clear();
    em_audit_note_completion();
    if (MPIR_Process.rank == 0 && MPIR_CVAR_ENCRYPT_REPORT)
        em_report_print(stderr);
    em_report_clear();
}
