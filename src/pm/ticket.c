#include "pm/ticket.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"

void em_ticket_draw_job_id(em_ticket *ticket)
{
    uint64_t bits[2];
    em_random(bits, sizeof bits);
    (void)snprintf(ticket->job_id, sizeof ticket->job_id, "%016" PRIx64 "%016" PRIx64, bits[0],
                   bits[1]);
}

void em_ticket_format(const em_ticket *ticket, char text[EM_TICKET_MAX_BYTES])
{
    const char *key = ticket->key_on_stdin ? "stdin" : *ticket->key_file ? "file:" : "file";
    text += sprintf(text, "%d,%s,%d,%d,%s", EM_PROTOCOL_VERSION, ticket->job_id, ticket->ranks,
                    ticket->timeout, key);
    for (const char *c = ticket->key_file; *c; c++)
        text += sprintf(text, strchr(PLAIN, *c) ? "%c" : "%%%02X", (unsigned char)*c);
}

/* Reads a positive number and the comma after it. */
static bool take_number(const char **text, int *number)
{
    char *end;
    long value = strtol(*text, &end, 10);
    if (*end != ',' || value < 1 || value > INT_MAX)
        return false;
    *number = (int)value;
    *text = end + 1;
    return true;
}

static bool take_job_id(const char **text, char job_id[EM_JOB_ID_DIGITS + 1])
{
    if (strspn(*text, "0123456789abcdef") != EM_JOB_ID_DIGITS || (*text)[EM_JOB_ID_DIGITS] != ',')
        return false;
    memcpy(job_id, *text, EM_JOB_ID_DIGITS);
    *text += EM_JOB_ID_DIGITS + 1;
    return true;
}

static bool decode_path(char path[PATH_MAX], const char *text)
{
    for (size_t size = 0; *text; size++) {
        if (size == PATH_MAX - 1)
            return false;
        if (*text != '%') {
            path[size] = *text++;
            continue;
        }
        if (!isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
            return false;
        path[size] = (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
        text += 3;
    }
    return *path != '\0';
}

bool em_ticket_parse(em_ticket *ticket, const char *text)
{
    int version;
    *ticket = (em_ticket){0};
    if (!take_number(&text, &version) || version != EM_PROTOCOL_VERSION ||
        !take_job_id(&text, ticket->job_id) || !take_number(&text, &ticket->ranks) ||
        !take_number(&text, &ticket->timeout))
        return false;
    ticket->key_on_stdin = strcmp(text, "stdin") == 0;
    return ticket->key_on_stdin || strcmp(text, "file") == 0 ||
           (strncmp(text, "file:", 5) == 0 && decode_path(ticket->key_file, text + 5));
}

em_handshake_terms em_ticket_terms(const em_ticket *ticket, const uint8_t *key)
{
    return (em_handshake_terms){.key = key,
                                .purpose = EM_PURPOSE_LAUNCHER,
                                .job_size = (uint32_t)ticket->ranks,
                                .job_id = ticket->job_id,
                                .rekey_bytes = EM_REKEY_BYTES_MAX};
}
