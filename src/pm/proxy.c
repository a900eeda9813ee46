#include "pm/proxy.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pm/complain.h"
#include "pm/ticket.h"
#include "pm/uplink.h"

#define OR_KEY_FILE "or name a key file in MPIR_CVAR_ENCRYPT_KEY_FILE"

static em_ticket ticket;
static em_job_secret secret;
static char handover[EM_HANDOVER_VALUE_BYTES];

static const char *host_name(void)
{
    static char name[HOST_NAME_MAX + 1];
    (void)gethostname(name, sizeof name - 1);
    return name;
}

static bool read_key_from_stdin(void)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    for (size_t have = 0; have < EM_KEY_BYTES;) {
        if (TEMP_FAILURE_RETRY(ppoll(&input, 1, &(struct timespec){ticket.timeout, 0}, NULL)) <= 0)
            return false;
        ssize_t got = read(STDIN_FILENO, secret.key + have, EM_KEY_BYTES - have);
        if (got <= 0)
            return false;
        have += (size_t)got;
    }
    return true;
}

static int load_key(em_error *error)
{
    if (!ticket.key_on_stdin)
        return em_job_secret_from_file(&secret, ticket.key_file, error);
    if (isatty(STDIN_FILENO))
        return em_fail(error, "ssh has opened a terminal, which echoes and alters the job's key. "
                              "Take away ssh's -tt or 'RequestTTY force', " OR_KEY_FILE);
    if (em_job_secret_draw(&secret, "mpiexec", error)) /* for its memory; overwritten next */
        return -1;
    if (!read_key_from_stdin())
        return em_fail(error, "the job's key did not arrive on standard input. Take away ssh's -n "
                              "or 'StdinNull', and any shell start-up command that reads "
                              "input, " OR_KEY_FILE);
    return 0;
}

void em_proxy_prepare(const char *text)
{
    em_error error;
    if (!text || !em_ticket_parse(&ticket, text))
        em_give_up("the proxy on host %s was started by an mpiexec of another kind or version. "
                   "Install the same Encrypted MPICH at the same path on every host",
                   host_name());
    (void)snprintf(secret.job_id, sizeof secret.job_id, "%s", ticket.job_id);
    if (load_key(&error) || em_handover_offer(&secret, handover, &error))
        em_give_up("on host %s: %s", host_name(), error.text);
}

int em_proxy_seal(int wire, int proxy_id)
{
    em_error error;
    em_handshake_terms terms = em_ticket_terms(&ticket, secret.key);
    int local = em_uplink_open(wire, &terms, ticket.timeout, (uint32_t)proxy_id, &error);
    if (local < 0)
        em_give_up("on host %s: %s. %s", host_name(), error.text,
                   ticket.key_on_stdin
                       ? "Check that this host reaches the right mpiexec (see -iface)"
                       : "Check that every host has the same key file as mpiexec's");
    em_job_secret_free(&secret);
    return local;
}

const char *em_proxy_handover(void)
{
    return handover;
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
