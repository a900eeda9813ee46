/* What mpiexec tells each proxy on its command line. None of it is secret.
 *
 *   --encryption 1,<job id>,<ranks>,<timeout>,<key>
 *
 * <key> is "stdin", "file" for the default key file, or "file:" and a percent-encoded path. So a
 * ticket is one plain word, whether or not the launcher passes it through a shell. */
#ifndef EM_PM_TICKET_H
#define EM_PM_TICKET_H

#include <limits.h>

#include "protocol/handshake.h"

#define EM_JOB_ID_DIGITS 32
#define EM_TICKET_MAX_BYTES (3 * PATH_MAX + 128)

typedef struct {
    char job_id[EM_JOB_ID_DIGITS + 1]; /* random, in hex */
    int ranks;
    int timeout; /* seconds */
    bool key_on_stdin;
    char key_file[PATH_MAX]; /* "" for the default */
} em_ticket;

void em_ticket_draw_job_id(em_ticket *ticket);
void em_ticket_format(const em_ticket *ticket, char text[EM_TICKET_MAX_BYTES]);
EM_MUST_CHECK bool em_ticket_parse(em_ticket *ticket, const char *text);

/* The result points into `ticket` and `key`. */
em_handshake_terms em_ticket_terms(const em_ticket *ticket, const uint8_t *key);

#endif
