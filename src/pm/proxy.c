#include "pm/proxy.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "keys/key_file.h"
#include "pm/complain.h"
#include "pm/public_key.h"
#include "pm/uplink.h"

#define OR_KEY_FILE ", or name a key file in " EM_KEY_FILE_SETTING
#define SRUN_START_SECONDS 1

static const char *const cures[] = {
    [EM_TRUST_LAUNCHER] = "Check that the launcher passes on standard output at once, and that "
                          "this host reaches the right mpiexec (see -iface)" OR_KEY_FILE,
    [EM_TRUST_MUNGE] = "Check that all hosts run munged with one key, and that srun's output is "
                       "not redirected" OR_KEY_FILE,
    [EM_TRUST_KEY_FILE] = "Check that every host has the same key file as mpiexec's"};

static em_ticket ticket;
static int secret_file = -1;

static const char *host_name(void)
{
    static char name[HOST_NAME_MAX + 1];
    (void)gethostname(name, sizeof name - 1);
    return name;
}

static void check(int result, const em_error *error)
{
    if (result < 0)
        em_give_up("on host %s: %s", host_name(), error->text);
}

/* srun ends the step as soon as one proxy fails. In the step's first moments, that can lose the
 * proxy's message, or miss another proxy and wait out Slurm's KillWait. Nothing tells a task that
 * srun is past them. */
static void let_srun_finish_starting(void)
{
    if (secret_file < 0 && getenv("SLURM_STEP_ID"))
        sleep(SRUN_START_SECONDS);
}

void em_proxy_prepare(const char *text)
{
    (void)atexit(let_srun_finish_starting);
    if (!text || !em_ticket_parse(&ticket, text))
        em_give_up("the proxy on host %s was started by an mpiexec of another kind or version. "
                   "Install the same Encrypted MPICH at the same path on every host",
                   host_name());
}

/* The secret's source, for the report, is what its way here relied on. */
static em_job_secret make_room_for_secret(void)
{
    em_error error;
    em_job_secret secret = {0};
    const char *source = ticket.trust == EM_TRUST_LAUNCHER ? "mpiexec"
                         : ticket.trust == EM_TRUST_MUNGE  ? "mpiexec with MUNGE"
                                                           : "mpiexec with a key file";
    check(em_job_secret_draw(&secret, source, &error), &error);
    return secret;
}

static void keep_for_ranks(em_job_secret *secret)
{
    em_error error;
    check(secret_file = em_handover_store(secret, &error), &error);
    em_job_secret_free(secret);
}

void em_proxy_receive_secret(int local_socket)
{
    em_job_secret secret = make_room_for_secret();
    if (TEMP_FAILURE_RETRY(recv(local_socket, secret.key, EM_KEY_BYTES, MSG_WAITALL)) !=
        EM_KEY_BYTES)
        em_give_up("on host %s: mpiexec ended before the job started", host_name());
    keep_for_ranks(&secret);
}

static int exchange_public_keys(em_job_secret *own_key, uint8_t mpiexec_key[EM_PUBLIC_KEY_BYTES],
                                uint32_t id, em_error *error)
{
    uint8_t public_key[EM_PUBLIC_KEY_BYTES];
    char text[EM_KEY_TEXT_BYTES];
    if (em_public_key_read(mpiexec_key, &ticket, EM_MPIEXEC_ID, ticket.value, error) ||
        em_job_secret_draw(own_key, "", error))
        return -1;
    em_public_key(public_key, own_key->key);
    if (em_public_key_write(text, &ticket, id, public_key, error))
        return -1;
    if (dprintf(STDOUT_FILENO, EM_ANNOUNCEMENT_MARK "%u %s\n", (unsigned)id, text) < 0)
        return em_fail(error, "cannot write to standard output: %s", strerror(errno));
    return 0;
}

int em_proxy_seal(int wire, int proxy_id)
{
    static em_tunnel_config config;
    static uint8_t mpiexec_key[EM_PUBLIC_KEY_BYTES];
    em_error error;
    em_job_secret secret = make_room_for_secret(), own_key = {0};
    config = (em_tunnel_config){
        .terms = em_ticket_terms(&ticket), .job_secret = secret.key, .timeout = ticket.timeout};
    int result = 0;
    if (ticket.trust == EM_TRUST_KEY_FILE) {
        check(em_job_secret_from_file(&own_key, ticket.value, &error), &error);
        config.claim_key = config.terms.key = own_key.key;
    } else {
        result = exchange_public_keys(&own_key, mpiexec_key, (uint32_t)proxy_id, &error);
        config.terms.private_key = own_key.key;
        config.claim_key = config.terms.peer_public_key = mpiexec_key;
    }
    int local = result ? -1 : em_uplink_open(wire, &config, (uint32_t)proxy_id, &error);
    if (local < 0)
        em_give_up("on host %s: %s. %s", host_name(), error.text, cures[ticket.trust]);
    em_job_secret_free(&own_key);
    keep_for_ranks(&secret);
    return local;
}

const char *em_proxy_handover(void)
{
    static char value[EM_HANDOVER_VALUE_BYTES];
    em_error error;
    check(em_handover_offer(secret_file, ticket.job_id, value, &error), &error);
    return value;
}

const char *em_proxy_socket_name(int pmi_fd)
{
    static char name[24];
    struct stat socket;
    if (fstat(pmi_fd, &socket) != 0)
        em_give_up("on host %s: cannot examine PMI's socket: %s", host_name(), strerror(errno));
    (void)snprintf(name, sizeof name, "%llu", (unsigned long long)socket.st_ino);
    return name;
}

int em_proxy_timeout(void)
{
    return ticket.timeout;
}
