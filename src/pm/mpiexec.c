#include "pm/mpiexec.h"

#include <errno.h>
#include <poll.h>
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
#define DRAIN_ROUNDS 30
#define DRAIN_ROUND_MICROSECONDS 10000

static em_ticket ticket;
static em_job_secret secret;
static em_handshake_terms terms;
static int proxies;
static bool is_aborting;
static int abort_code;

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

void em_mpiexec_note_abort(int exit_code)
{
    is_aborting = true;
    abort_code = exit_code;
}

void em_mpiexec_lose_proxy(const char *host)
{
    if (is_aborting)
        exit(abort_code);
    em_give_up("mpiexec has lost its proxy on host %s, and ends the job. The proxy was killed, or "
               "the host or the network failed",
               host);
}

void em_mpiexec_take_attendance(int starts, int ended_rank, const char *host)
{
    static int most_starts, fewest_at_end = INT_MAX, absent_rank;
    static const char *absent_host;
    if (ended_rank >= 0 && starts < fewest_at_end) {
        fewest_at_end = starts;
        absent_rank = ended_rank;
        absent_host = host;
    }
    if (starts > most_starts)
        most_starts = starts;
    if (most_starts > fewest_at_end)
        em_give_up("rank %d ended without starting MPI, on host %s, and other ranks would wait for "
                   "it for ever. Look for its own error message, and check that every rank runs "
                   "an MPI program",
                   absent_rank, absent_host);
}

/* Returns false once `from` has ended. */
static bool copy_waiting_bytes(int from, int to)
{
    char bytes[1 << 16];
    struct pollfd waiting = {.fd = from, .events = POLLIN};
    if (poll(&waiting, 1, 0) <= 0)
        return from >= 0;
    ssize_t size = read(from, bytes, sizeof bytes);
    return size > 0 && write(to, bytes, (size_t)size) >= 0;
}

void em_mpiexec_drain(const int *fds, int count)
{
    for (int round = 0; round < DRAIN_ROUNDS; round++) {
        bool open = false;
        for (int i = 0; i < count; i++)
            open |= copy_waiting_bytes(fds[i], i % 2 ? STDERR_FILENO : STDOUT_FILENO);
        if (!open)
            return;
        usleep(DRAIN_ROUND_MICROSECONDS);
    }
}
