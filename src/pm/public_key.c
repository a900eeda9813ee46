#include "pm/public_key.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/hex.h"

#define MARK_LENGTH (sizeof EM_ANNOUNCEMENT_MARK - 1)

int em_public_key_write(char text[EM_KEY_TEXT_BYTES], const em_ticket *ticket, uint32_t id,
                        const uint8_t key[EM_PUBLIC_KEY_BYTES], em_error *error)
{
    if (ticket->trust == EM_TRUST_MUNGE)
        return em_munge_vouch(text, ticket->job_id, id, key, error);
    em_hex_encode(text, key, EM_PUBLIC_KEY_BYTES);
    return 0;
}

int em_public_key_read(uint8_t key[EM_PUBLIC_KEY_BYTES], const em_ticket *ticket, uint32_t id,
                       const char *text, em_error *error)
{
    if (ticket->trust == EM_TRUST_MUNGE)
        return em_munge_verify(key, ticket->job_id, id, text, error);
    if (!em_hex_decode(key, EM_PUBLIC_KEY_BYTES, text, strlen(text)))
        return em_fail(error, "authentication failed: the launcher has damaged a public key");
    return 0;
}

void em_announcement_filter_flush(em_announcement_filter *filter)
{
    if (filter->size > 0)
        filter->on_output(filter->held, filter->size);
    filter->size = 0;
}

/* A whole line that starts with the mark is held. A terminal ends it with CR LF. */
static void end_line(em_announcement_filter *filter)
{
    char *digits = filter->held + MARK_LENGTH, *text = digits;
    unsigned long id = isdigit((unsigned char)*digits) ? strtoul(digits, &text, 10) : EM_MPIEXEC_ID;
    if (id >= EM_MPIEXEC_ID || *text++ != ' ') {
        em_announcement_filter_flush(filter);
        return;
    }
    text[strcspn(text, "\r\n")] = '\0';
    filter->size = 0;
    filter->on_key((uint32_t)id, text);
}

static bool may_be_announcement(const char *bytes, size_t size)
{
    return memcmp(bytes, EM_ANNOUNCEMENT_MARK, size < MARK_LENGTH ? size : MARK_LENGTH) == 0;
}

/* Passes on held bytes up to the next place where the mark may start. */
static void skip_to_mark(em_announcement_filter *filter)
{
    size_t skipped = 0;
    while (!may_be_announcement(filter->held + skipped, filter->size - skipped))
        skipped++;
    if (skipped == 0)
        return;
    filter->on_output(filter->held, skipped);
    filter->size -= skipped;
    memmove(filter->held, filter->held + skipped, filter->size);
}

/* The mark need not start a line: a shell's start-up file may have printed half of one. */
void em_announcement_filter_feed(em_announcement_filter *filter, const char *bytes, size_t size)
{
    for (const char *end = bytes + size; bytes < end;) {
        const char *start = bytes;
        while (filter->size == 0 && bytes < end && !may_be_announcement(bytes, end - bytes))
            bytes++;
        if (bytes > start) {
            filter->on_output(start, (size_t)(bytes - start));
            continue;
        }
        char c = filter->held[filter->size++] = *bytes++;
        skip_to_mark(filter);
        if (c == '\n' && filter->size > MARK_LENGTH)
            end_line(filter);
        else if (filter->size == sizeof filter->held)
            em_announcement_filter_flush(filter);
    }
}
