/* What mpiexec tells each proxy on its command line. None of it is secret.
 *
 *   --encryption 2,<job id>,<ranks>,<timeout>,<trust>:<value>
 *
 * The value is percent-encoded, so a ticket is one plain word, whether or not the launcher passes
 * it through a shell. */
#ifndef EM_PM_TICKET_H
#define EM_PM_TICKET_H

#include <limits.h>

#include "protocol/handshake.h"

#define EM_JOB_ID_DIGITS 32
#define EM_TICKET_MAX_BYTES (3 * PATH_MAX + 128)

/* What mpiexec and a proxy rely on to recognise each other, and what the ticket's value is then. */
typedef enum {
    EM_TRUST_LAUNCHER, /* it carries public keys unchanged: mpiexec's, in hex */
    EM_TRUST_MUNGE,    /* it vouches for public keys: its credential for mpiexec's */
    EM_TRUST_KEY_FILE  /* its absolute path, or "" for the default */
} em_trust;

typedef struct {
    char job_id[EM_JOB_ID_DIGITS + 1]; /* random, in hex */
    int ranks;
    int timeout; /* seconds */
    em_trust trust;
    char value[PATH_MAX];
} em_ticket;

void em_ticket_draw_job_id(em_ticket *ticket);
void em_ticket_format(const em_ticket *ticket, char text[EM_TICKET_MAX_BYTES]);
EM_MUST_CHECK bool em_ticket_parse(em_ticket *ticket, const char *text);

/* The terms of the job's control connections, without their keys. They point into `ticket`. */
em_handshake_terms em_ticket_terms(const em_ticket *ticket);

#endif
