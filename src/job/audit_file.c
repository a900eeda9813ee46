#include "job/audit_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <json.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/utf8.h"
#include "crypto/secret.h"

/* Far more than the names of all hosts take. */
#define FILE_MAX_BYTES (64 << 20)

static const char *const outcome_names[] = {[EM_OUTCOME_UNFINISHED] = "unfinished",
                                            [EM_OUTCOME_COMPLETED] = "completed",
                                            [EM_OUTCOME_FAILED] = "failed",
                                            [EM_OUTCOME_AUTHENTICATION_FAILED] =
                                                "authentication failed"};

em_outcome em_outcome_of_failure(const char *cause)
{
    return strstr(cause, outcome_names[EM_OUTCOME_AUTHENTICATION_FAILED])
               ? EM_OUTCOME_AUTHENTICATION_FAILED
               : EM_OUTCOME_FAILED;
}

static struct json_object *now_if(bool condition)
{
    return condition ? json_object_new_int64(time(NULL)) : NULL;
}

void em_audit_set_outcome(struct json_object *report, em_outcome outcome, const char *cause)
{
    size_t size = cause ? strlen(cause) : 0;
    size -= size > 0 && cause[size - 1] == '\n';
    json_object_object_add(report, "outcome", json_object_new_string(outcome_names[outcome]));
    json_object_object_add(report, "cause",
                           cause ? json_object_new_string_len(cause, (int)size) : NULL);
    json_object_object_add(report, "ended", now_if(outcome != EM_OUTCOME_UNFINISHED));
    json_object_object_add(report, "finished", now_if(outcome == EM_OUTCOME_COMPLETED));
}

int em_audit_write_and_close(FILE *out, struct json_object *report)
{
    const char *text = json_object_to_json_string_ext(
        report, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE);
    /* json-c passes on any byte, but JSON is UTF-8. Other bytes become the text \xNN. */
    for (const unsigned char *next = (const unsigned char *)text; next && *next;) {
        size_t size = em_utf8_length(next);
        if (size > 0)
            fwrite(next, 1, size, out);
        else
            fprintf(out, "\\\\x%02x", *next);
        next += size > 0 ? size : 1;
    }
    fputc('\n', out);
    bool failed = !text || ferror(out);
    return fclose(out) != 0 || failed ? -1 : 0;
}

static bool has_text(struct json_object *report, const char *field, const char *text)
{
    const char *found = json_object_get_string(json_object_object_get(report, field));
    return found && strcmp(found, text) == 0;
}

/* Returns NULL unless the file holds the report of job `id`. */
static struct json_object *read_report(const char *path, const char *id)
{
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct stat file;
    bool is_plausible =
        fstat(fd, &file) == 0 && S_ISREG(file.st_mode) && file.st_size <= FILE_MAX_BYTES;
    struct json_object *report = is_plausible ? json_object_from_fd(fd) : NULL;
    close(fd);
    if (json_object_is_type(report, json_type_object) && has_text(report, "id", id))
        return report;
    json_object_put(report);
    return NULL;
}

static em_outcome outcome_of(struct json_object *report)
{
    em_outcome outcome = EM_OUTCOME_AUTHENTICATION_FAILED;
    while (outcome != EM_OUTCOME_UNFINISHED && !has_text(report, "outcome", outcome_names[outcome]))
        outcome--;
    return outcome;
}

/* Later failures are mostly the first one's consequences. A completed job that starts MPI again is
 * unfinished again, but what fails after it has completed may be another program. */
static bool may_follow(em_outcome earlier, em_outcome later)
{
    if (later == EM_OUTCOME_AUTHENTICATION_FAILED)
        return earlier != later;
    return earlier == EM_OUTCOME_UNFINISHED ||
           (earlier == EM_OUTCOME_COMPLETED && later != EM_OUTCOME_FAILED);
}

/* Nobody can guess the name, and so take it first. The file gets the mode of the one at `path`. */
static FILE *create_beside(const char *path, char temporary[PATH_MAX + 32])
{
    uint64_t random;
    em_random(&random, sizeof random);
    snprintf(temporary, PATH_MAX + 32, "%.*s/.empich-%016" PRIx64, (int)(strrchr(path, '/') - path),
             path, random);
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    struct stat old;
    if (fd >= 0 && lstat(path, &old) == 0 && S_ISREG(old.st_mode) && old.st_uid == geteuid())
        fchmod(fd, old.st_mode & ACCESSPERMS);
    return fd < 0 ? NULL : fdopen(fd, "w");
}

static int replace(const char *path, struct json_object *report)
{
    char temporary[PATH_MAX + 32];
    FILE *out = create_beside(path, temporary);
    if (!out)
        return -1;
    if (em_audit_write_and_close(out, report) == 0 && rename(temporary, path) == 0)
        return 0;
    int cause = errno;
    unlink(temporary);
    errno = cause;
    return -1;
}

int em_audit_file_replace(const char *path, struct json_object *report)
{
    const char *id = json_object_get_string(json_object_object_get(report, "id"));
    struct json_object *held = read_report(path, id);
    bool held_stays = held && !may_follow(outcome_of(held), outcome_of(report));
    json_object_put(held);
    return held_stays ? 0 : replace(path, report);
}

bool em_audit_file_note_failure(const char *path, const char *id, const char *cause)
{
    struct json_object *report = read_report(path, id);
    if (!report)
        return false;
    em_outcome outcome = em_outcome_of_failure(cause);
    if (may_follow(outcome_of(report), outcome)) {
        em_audit_set_outcome(report, outcome, cause);
        replace(path, report);
    }
    json_object_put(report);
    return true;
}
