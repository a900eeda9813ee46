#include "pm/mpiexec.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "keys/job_secret.h"
#include "keys/key_file.h"
#include "pm/complain.h"
#include "pm/gate.h"
#include "pm/public_key.h"

#define DEFAULT_TIMEOUT 60 /* as MPIR_CVAR_ENCRYPT_TIMEOUT's in the library */

static em_ticket ticket;
static em_job_secret secret, own_key; /* the second is a private key, or a key file's */
static uint8_t public_key[EM_PUBLIC_KEY_BYTES];
static em_tunnel_config tunnels;
static int proxies;
static bool has_refused_a_key;

/* By the descriptor of a launcher's standard output. */
static em_announcement_filter **filters;
static int filter_count;

static int parse_timeout(const char *text)
{
    if (!text || !*text)
        return DEFAULT_TIMEOUT;
    char *end;
    long seconds = strtol(text, &end, 10);
    if (*end || seconds < 1 || seconds > EM_TIMEOUT_MAX_SECONDS)
        em_give_up(
            "MPIR_CVAR_ENCRYPT_TIMEOUT is '%s'. Set it to a whole number of seconds, from 1 to %d",
            text, EM_TIMEOUT_MAX_SECONDS);
    return (int)seconds;
}

static int trust_key_file(const char *path, em_error *error)
{
    em_job_secret_free(&own_key);
    if (em_job_secret_from_file(&own_key, path, error))
        return -1;
    ticket.trust = EM_TRUST_KEY_FILE;
    tunnels.terms.private_key = NULL;
    tunnels.claim_key = tunnels.terms.key = own_key.key;
    return 0;
}

/* Proxies do not start in mpiexec's folder, so they get a full path. */
static int trust_named_file(const char *setting, em_error *error)
{
    char path[PATH_MAX];
    if (em_key_file_path(path, setting, error) || trust_key_file(path, error))
        return -1;
    if (path[0] == '/')
        memcpy(ticket.value, path, sizeof path);
    else if (!realpath(path, ticket.value))
        return em_fail(error, "cannot find the full path of key file '%s': %s", path,
                       strerror(errno));
    return 0;
}

static int trust_default_file(const char *why_needed, em_error *error)
{
    em_error cause;
    ticket.value[0] = '\0';
    if (trust_key_file(NULL, &cause) == 0)
        return 0;
    return em_fail(error, "no key for this job: %s. A key file is needed because %s", cause.text,
                   why_needed);
}

static int trust_public_keys(em_trust trust, em_error *error)
{
    if (em_job_secret_draw(&own_key, "", error))
        return -1;
    em_public_key(public_key, own_key.key);
    ticket.trust = trust;
    tunnels.terms.private_key = own_key.key;
    tunnels.claim_key = public_key;
    return em_public_key_write(ticket.value, &ticket, EM_MPIEXEC_ID, public_key, error);
}

/* A launcher carries commands, so it is trusted not to change what it carries. But srun does not
 * authenticate its tasks' output, and two launchers return none. */
static int choose_trust(const em_launch *launch, em_error *error)
{
    if (launch->key_file && *launch->key_file)
        return trust_named_file(launch->key_file, error);
    if (strcmp(launch->launcher, "manual") == 0 || strcmp(launch->launcher, "pbs") == 0)
        return trust_default_file("this launcher cannot return the proxies' public keys", error);
    if (strcmp(launch->launcher, "slurm") != 0)
        return trust_public_keys(EM_TRUST_LAUNCHER, error);
    em_error cause, why;
    if (trust_public_keys(EM_TRUST_MUNGE, &cause) == 0)
        return 0;
    (void)em_fail(&why, "MUNGE cannot vouch for this job's keys (%s)", cause.text);
    return trust_default_file(why.text, error);
}

static void draw_secret(void)
{
    em_error error;
    if (em_job_secret_draw(&secret, "", &error))
        em_give_up("%s", error.text);
}

void em_mpiexec_receive_secret(int local_socket)
{
    draw_secret();
    if (TEMP_FAILURE_RETRY(recv(local_socket, secret.key, EM_KEY_BYTES, MSG_WAITALL)) !=
        EM_KEY_BYTES)
        em_give_up("mpiexec got no key from the process that started it for MPI_Comm_spawn");
}

void em_mpiexec_prepare(const em_launch *launch)
{
    em_error error;
    em_ticket_draw_job_id(&ticket);
    ticket.ranks = launch->ranks;
    ticket.timeout = parse_timeout(launch->timeout);
    proxies = launch->proxies;
    if (!secret.key)
        draw_secret();
    tunnels = (em_tunnel_config){
        .terms = em_ticket_terms(&ticket), .job_secret = secret.key, .timeout = ticket.timeout};
    if (choose_trust(launch, &error))
        em_give_up("%s", error.text);
}

const char *em_mpiexec_ticket(void)
{
    static char text[EM_TICKET_MAX_BYTES];
    em_ticket_format(&ticket, text);
    return text;
}

int em_mpiexec_timeout(void)
{
    return ticket.timeout;
}

int em_mpiexec_guard(int listener)
{
    em_error error;
    int gate = em_gate_open(listener, &tunnels, proxies, &error);
    if (gate < 0)
        em_give_up("%s", error.text);
    return gate;
}

void em_mpiexec_send_secret(int local_socket)
{
    /* A proxy that has died already is reported when Hydra reaps it. */
    (void)TEMP_FAILURE_RETRY(send(local_socket, secret.key, EM_KEY_BYTES, MSG_NOSIGNAL));
}

static void expect_proxy(uint32_t id, const char *text)
{
    em_error error;
    uint8_t key[EM_PUBLIC_KEY_BYTES];
    if (ticket.trust == EM_TRUST_KEY_FILE)
        return;
    if (em_public_key_read(key, &ticket, id, text, &error) == 0) {
        em_gate_expect(id, key);
        return;
    }
    em_complain("mpiexec cannot trust proxy %u's key: %s", (unsigned)id, error.text);
    has_refused_a_key = true;
}

bool em_mpiexec_can_start(void)
{
    return em_gate_poll() && !has_refused_a_key;
}

static void print_output(const char *bytes, size_t size)
{
    (void)fwrite(bytes, 1, size, stdout);
}

static em_announcement_filter *filter_for(int fd)
{
    if (fd >= filter_count) {
        filters = realloc(filters, (size_t)(fd + 1) * sizeof(em_announcement_filter *));
        while (filters && filter_count <= fd)
            filters[filter_count++] = NULL;
    }
    if (!filters || (!filters[fd] && !(filters[fd] = calloc(1, sizeof **filters))))
        em_give_up("mpiexec is out of memory");
    filters[fd]->on_key = expect_proxy;
    filters[fd]->on_output = print_output;
    return filters[fd];
}

bool em_mpiexec_read_launcher(int fd)
{
    char bytes[1 << 14];
    ssize_t size = TEMP_FAILURE_RETRY(read(fd, bytes, sizeof bytes));
    if (size > 0)
        em_announcement_filter_feed(filter_for(fd), bytes, (size_t)size);
    else
        em_announcement_filter_flush(filter_for(fd));
    (void)fflush(stdout);
    return size > 0;
}
