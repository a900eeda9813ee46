/* The netmod's life. It starts in the local part of MPICH's initialisation, which MPI_Init,
 * MPI_Init_thread and MPI_Session_init all pass through. */
#include "mpid/sealed/netmod.h"

#include <stdarg.h>
#include <sys/resource.h>

#include "job/secret.h"

/* For handshakes under way and the wire's own use. */
#define SPARE_DESCRIPTORS 160

static const em_job_secret *secret;
static MPI_Datatype concealed_type = MPI_DATATYPE_NULL;

MPI_Datatype em_concealed_type(void)
{
    return concealed_type;
}

void em_abort(const char *format, ...)
{
    em_error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.text, sizeof error.text, format, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "Encrypted MPICH: %s\n", error.text);
    fflush(stderr);
    /* A launcher that is told first may kill its output forwarders with the line still in them. */
    usleep(100 * 1000);
    MPIR_pmi_abort(1, "Encrypted MPICH ended the job");
    _exit(1);
}

static void fail(const char *text)
{
    em_abort("%s", text);
}

void *em_alloc(size_t size)
{
    void *memory = MPL_malloc(size, MPL_MEM_BUFFER);
    if (!memory)
        em_abort("rank %d is out of memory. Use fewer ranks per node, or fewer unmatched messages.",
                 MPIR_Process.rank);
    return memory;
}

/* Sockets should not eat into the descriptors that the program expects to have. */
static void make_room_for_sockets(void)
{
    struct rlimit limit;
    if (MPIR_Process.num_nodes == 1 || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    rlim_t wanted = (rlim_t)MPIR_Process.size + SPARE_DESCRIPTORS;
    limit.rlim_cur += MPL_MIN(wanted, limit.rlim_max - limit.rlim_cur);
    setrlimit(RLIMIT_NOFILE, &limit);
}

static void state_facts(const em_net_config *config)
{
    em_report_fact("cipher", EM_CIPHER_NAME);
    em_report_fact("provider", em_provider_name(em_provider_best()));
    em_report_fact("provider_why", em_provider_reason());
    em_report_fact("key_source", secret->source);
    em_report_fact("wire", config->wire->name);
    em_report_fact("wire_why",
                   config->wire == &em_wire_tcp ? "the default" : "set by MPIR_CVAR_ENCRYPT_WIRE");
    em_report_fact("interface", MPIR_Process.size > 1 ? config->wire->describe() : "none");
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
    em_agree_on("MPIR_CVAR_ENCRYPT_WIRE", config->wire->name);
    snprintf(text, sizeof text, "%d", MPIR_CVAR_ENCRYPT_REKEY_BYTES);
    em_agree_on("MPIR_CVAR_ENCRYPT_REKEY_BYTES", text);
    uint8_t digest[EM_HASH_BYTES];
    em_hash(digest, MPIR_Process.node_map, (size_t)MPIR_Process.size * sizeof(int), NULL, 0);
    MPL_hex_encode(EM_HASH_BYTES, digest, text);
    em_agree_on("the launcher's map of ranks to nodes", text);
}

static int start_network(const em_net_config *config, em_error *error)
{
    em_address address;
    make_room_for_sockets();
    if (em_net_start(config, &address, error) != 0)
        return -1;
    em_directory_publish(&address);
    return 0;
}

static int start(em_error *error)
{
    em_net_config config = {.rank = MPIR_Process.rank,
                            .size = MPIR_Process.size,
                            .wire_options.single_host = MPIR_Process.num_nodes == 1,
                            .callbacks = {.deliver = em_on_message,
                                          .announce = em_on_announce,
                                          .segment = em_on_segment,
                                          .complete = em_on_complete,
                                          .pack = em_on_pack,
                                          .sent = em_on_sent,
                                          .locate = em_directory_locate,
                                          .threads = em_threads_now,
                                          .fail = fail}};
    if (em_report_start(error) != 0 || em_read_settings(&config, error) != 0 ||
        !(secret = em_job_secret_start(error)))
        return -1;
    config.key = secret->key;
    config.job_id = secret->job_id;
    em_progress_start();
    if (config.size > 1 && start_network(&config, error) != 0)
        return -1;
    state_facts(&config);
    agree_on_transport(&config);
    em_tree_agree();
    return 0;
}

int MPIDI_NM_init_local(int *tag_bits)
{
    *tag_bits = MPIR_TAG_BITS_DEFAULT;
    em_error error;
    /* The other ranks are waiting for this one, so returning the error could hang them. */
    if (start(&error) != 0)
        em_abort("%s", error.text);
    int mpi_errno = MPIR_Type_contiguous_impl(1, MPI_BYTE, &concealed_type);
    return mpi_errno ? mpi_errno : MPIR_Type_commit_impl(&concealed_type);
}

static void count_traffic(void)
{
    em_net_counts counts = MPIR_Process.size > 1 ? em_net_count() : (em_net_counts){0};
    em_report_count("bytes", "sealed", counts.sealed);
    em_report_count("bytes", "opened", counts.opened);
    if (counts.concealed_sent + counts.concealed_received == 0)
        return;
    em_report_count("bytes", "concealed_sent", counts.concealed_sent);
    em_report_count("bytes", "concealed_received", counts.concealed_received);
}

int MPIDI_NM_mpi_finalize_hook(void)
{
    if (MPIR_Process.size > 1) {
        em_tree_finish(count_traffic);
        em_net_stop(em_idle);
    } else {
        count_traffic();
    }
    em_destroy_doomed();
    em_backlog_free();
    em_postponed_free();
    em_report_finish();
    em_job_secret_stop();
    return MPIR_Type_free_impl(&concealed_type);
}
