#include "private/federation/notice.h"

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

#include "base/bytes.h"

_Static_assert(offsetof(em_notice, terms.digest) + EM_TERMS_DIGEST_BYTES == EM_NOTICE_TERMS_BYTES,
               "the terms' size is part of the protocol");

/* A notice's cause is a place in this list. */
static const int causes[] = {MPI_ERR_OTHER, MPI_ERR_NOT_SAME, EM_ERR_LINK_LOST};
enum { CAUSES = sizeof causes / sizeof *causes };

size_t em_notice_size(const em_notice *notice)
{
    if (notice->type == EM_NOTICE_TERMS)
        return EM_NOTICE_TERMS_BYTES;
    return notice->type == EM_NOTICE_REFUSAL || notice->type == EM_NOTICE_FAILURE ? sizeof *notice
                                                                                  : 0;
}

uint64_t em_notice_sequence(const em_notice *notice)
{
    return em_load_le(notice->sequence, sizeof notice->sequence);
}

static void start(em_notice *notice, em_notice_type type, uint64_t sequence)
{
    notice->type = (uint8_t)type;
    memset(&notice->cause, 0, em_notice_size(notice) - offsetof(em_notice, cause));
    em_store_le(notice->sequence, sequence, sizeof notice->sequence);
}

static void put_text(char *field, size_t size, const char *text)
{
    if (text)
        memcpy(field, text, strnlen(text, size - 1));
}

void em_notice_of_terms(em_notice *notice, uint64_t sequence, const em_terms *terms)
{
    uint64_t bound;
    memcpy(&bound, &terms->bound, sizeof bound);
    start(notice, EM_NOTICE_TERMS, sequence);
    put_text(notice->terms.name, sizeof notice->terms.name, terms->name);
    put_text(notice->terms.operation, sizeof notice->terms.operation, terms->operation);
    put_text(notice->terms.type, sizeof notice->terms.type, terms->type);
    em_store_le(notice->terms.count, terms->count, sizeof notice->terms.count);
    em_store_le(notice->terms.bound, bound, sizeof notice->terms.bound);
    memcpy(notice->terms.digest, terms->digest, sizeof terms->digest);
}

void em_notice_of_failure(em_notice *notice, em_notice_type type, uint64_t sequence,
                          const em_failure *failure)
{
    start(notice, type, sequence);
    for (int cause = 0; cause < CAUSES; cause++)
        if (causes[cause] == failure->error_class)
            notice->cause = (uint8_t)cause;
    put_text(notice->reason, sizeof notice->reason, failure->reason.text);
}

/* For "%.*s", since another party's text need not end. */
#define FIELD(text) (int)sizeof(text), (text)

static em_error describe(const em_notice *notice)
{
    uint64_t bits = em_load_le(notice->terms.bound, sizeof notice->terms.bound);
    double bound;
    memcpy(&bound, &bits, sizeof bound);
    char bound_text[40] = "";
    if (bits)
        (void)snprintf(bound_text, sizeof bound_text, ", bound %.16g", bound);
    em_error text;
    em_fail(&text, "%.*s(count %" PRIu64 "%s%.*s%s%.*s%s)", FIELD(notice->terms.name),
            em_load_le(notice->terms.count, sizeof notice->terms.count),
            notice->terms.type[0] ? ", " : "", FIELD(notice->terms.type),
            notice->terms.operation[0] ? ", " : "", FIELD(notice->terms.operation), bound_text);
    return text;
}

static void explain_terms(const em_notice *notice, const char *name, const em_notice *own_terms,
                          const char *own_name, em_error *error)
{
    em_error theirs = describe(notice), ours = describe(own_terms);
    uint64_t their_number = em_notice_sequence(notice), number = em_notice_sequence(own_terms);
    const char *cure = "All parties must make the same calls in the same order";
    if (their_number != number)
        em_fail(error,
                "party '%s' called %s as call %" PRIu64 ", but party '%s' is at call %" PRIu64
                ". %s",
                name, theirs.text, their_number, own_name, number, cure);
    else if (strcmp(theirs.text, ours.text) == 0)
        em_fail(error,
                "parties '%s' and '%s' both called %s, but they have made other calls, or given "
                "other vectors or arguments, since the last one. %s",
                name, own_name, ours.text, cure);
    else
        em_fail(error, "party '%s' called %s, but party '%s' called %s. %s", name, theirs.text,
                own_name, ours.text, cure);
}

void em_notice_explain(const em_notice *notice, const char *name, const em_notice *own_terms,
                       const char *own_name, em_failure *failure)
{
    em_error *error = &failure->reason;
    failure->error_class = MPI_ERR_NOT_SAME;
    if (notice->type == EM_NOTICE_TERMS) {
        explain_terms(notice, name, own_terms, own_name, error);
    } else if (notice->type == EM_NOTICE_REFUSAL) {
        em_fail(error, "party '%s' refused its call: %.*s", name, FIELD(notice->reason));
    } else {
        failure->error_class = causes[notice->cause < CAUSES ? notice->cause : 0];
        em_fail(error, "party '%s' reports: %.*s", name, FIELD(notice->reason));
    }
    /* Another party's bytes must not reach a terminal as commands. */
    for (char *at = error->text; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
}
