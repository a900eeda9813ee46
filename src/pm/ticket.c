#include "pm/ticket.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hex.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-"

static const char *const trust_names[] = {
    [EM_TRUST_LAUNCHER] = "key:", [EM_TRUST_MUNGE] = "munge:", [EM_TRUST_KEY_FILE] = "file:"};

void em_ticket_draw_job_id(em_ticket *ticket)
{
    uint8_t bytes[EM_JOB_ID_DIGITS / 2];
    em_random(bytes, sizeof bytes);
    em_hex_encode(ticket->job_id, bytes, sizeof bytes);
}

void em_ticket_format(const em_ticket *ticket, char text[EM_TICKET_MAX_BYTES])
{
    text += sprintf(text, "%d,%s,%d,%d,%s", EM_PROTOCOL_VERSION, ticket->job_id, ticket->ranks,
                    ticket->timeout, trust_names[ticket->trust]);
    for (const char *c = ticket->value; *c; c++)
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

static bool take_trust(const char **text, em_trust *trust)
{
    for (*trust = EM_TRUST_LAUNCHER; *trust <= EM_TRUST_KEY_FILE; (*trust)++) {
        size_t length = strlen(trust_names[*trust]);
        if (strncmp(*text, trust_names[*trust], length) == 0) {
            *text += length;
            return true;
        }
    }
    return false;
}

static bool decode_value(char value[PATH_MAX], const char *text)
{
    for (size_t size = 0; *text; size++) {
        if (size == PATH_MAX - 1)
            return false;
        if (*text != '%')
            value[size] = *text++;
        else if (em_hex_decode((uint8_t *)&value[size], 1, text + 1, 2) && value[size])
            text += 3;
        else
            return false;
    }
    return true;
}

bool em_ticket_parse(em_ticket *ticket, const char *text)
{
    int version;
    *ticket = (em_ticket){0};
    return take_number(&text, &version) && version == EM_PROTOCOL_VERSION &&
           take_job_id(&text, ticket->job_id) && take_number(&text, &ticket->ranks) &&
           take_number(&text, &ticket->timeout) && take_trust(&text, &ticket->trust) &&
           decode_value(ticket->value, text);
}

em_handshake_terms em_ticket_terms(const em_ticket *ticket)
{
    return (em_handshake_terms){.purpose = EM_PURPOSE_LAUNCHER,
                                .job_size = (uint32_t)ticket->ranks,
                                .job_id = ticket->job_id,
                                .rekey_bytes = EM_REKEY_BYTES_MAX};
}
