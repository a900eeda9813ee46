#include "pm/mpiexec.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "keys/job_secret.h"
#include "keys/key_file.h"
#include "pm/complain.h"
#include "pm/gate.h"
#include "pm/pipe.h"
#include "pm/ticket.h"

#define DEFAULT_TIMEOUT 60 /* as MPIR_CVAR_ENCRYPT_TIMEOUT's in the library */

static em_ticket ticket;
static em_job_secret secret;
static em_handshake_terms terms;
static int proxies;

/* -launcher-exec can put any program in ssh's place. These are known to send in the clear. */
static bool is_plaintext_shell(const char *program)
{
    static const char *const names[] = {"remsh", "rexec", "rlogin", "telnet", "blaunch", "srun"};
    const char *name = basename(program);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    const char *rsh = strstr(name, "rsh"); /* rsh, krsh, qrsh, netkit-rsh, rsh.sh */
    return rsh && (rsh[3] < 'a' || rsh[3] > 'z');
}

/* Returns NULL if the launcher's standard input is a private path to the proxy. */
static const char *public_launcher(const em_launch *launch)
{
    if (strcmp(launch->launcher, "fork") == 0)
        return NULL;
    if (strcmp(launch->launcher, "ssh") != 0)
        return launch->launcher;
    const char *program = launch->launcher_program;
    return program && is_plaintext_shell(program) ? program : NULL;
}

static int parse_timeout(const char *text)
{
    if (!text || !*text)
        return DEFAULT_TIMEOUT;
    char *end;
    long seconds = strtol(text, &end, 10);
    if (*end || seconds < 1 || seconds > INT_MAX)
        em_give_up("MPIR_CVAR_ENCRYPT_TIMEOUT is '%s'. Set it to a whole number of seconds, at "
                   "least 1",
                   text);
    return (int)seconds;
}

/* Proxies do not start in mpiexec's folder, so they get a full path. */
static void use_named_file(const char *setting)
{
    em_error error;
    char path[PATH_MAX];
    if (em_key_file_path(path, setting, &error) || em_job_secret_from_file(&secret, path, &error))
        em_give_up("%s", error.text);
    if (path[0] == '/')
        memcpy(ticket.key_file, path, sizeof path);
    else if (!realpath(path, ticket.key_file))
        em_give_up("cannot find the full path of key file '%s': %s", path, strerror(errno));
}

void em_mpiexec_prepare(const em_launch *launch)
{
    em_error error;
    const char *exposed = public_launcher(launch);
    if (launch->key_file && *launch->key_file) {
        use_named_file(launch->key_file);
    } else if (exposed) {
        if (em_job_secret_from_file(&secret, NULL, &error))
            em_give_up("the '%s' launcher has no private path for a key, so the job needs a key "
                       "file (or '-launcher ssh'): %s",
                       exposed, error.text);
    } else {
        if (em_job_secret_draw(&secret, "mpiexec", &error))
            em_give_up("%s", error.text);
        ticket.key_on_stdin = true;
    }
    em_ticket_draw_job_id(&ticket);
    ticket.ranks = launch->ranks;
    ticket.timeout = parse_timeout(launch->timeout);
    terms = em_ticket_terms(&ticket, secret.key);
    proxies = launch->proxies;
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
    int gate = em_gate_open(listener, &terms, ticket.timeout, proxies, &error);
    if (gate < 0)
        em_give_up("%s", error.text);
    return gate;
}

void em_mpiexec_send_key(int fd)
{
    /* A launcher that has died already is reported when Hydra reaps it. */
    if (ticket.key_on_stdin && em_pipe_write(fd, secret.key, EM_KEY_BYTES) < 0 && errno != EPIPE)
        em_give_up("cannot pass the key to the launcher: %s", strerror(errno));
    close(fd);
}
