#include "private/bfv/files/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "crypto/secret.h"
#include "private/bfv/files/access.h"
#include "private/bfv/seal/reader.h"

#define TELLING_BYTES 4096
#define MOST_TRACKED 8

static _Atomic(const char *) partial_files[MOST_TRACKED];

static void track(const char *old, const char *new)
{
    for (int i = 0; i < MOST_TRACKED; i++)
        if (atomic_compare_exchange_strong(&partial_files[i], &(const char *){old}, new))
            return;
}

void em_draft_remove_partial_files(void)
{
    for (int i = 0; i < MOST_TRACKED; i++)
        if (partial_files[i])
            unlink(partial_files[i]);
}

int em_draft_fail(const em_draft *draft, int cause, em_error *error)
{
    if (cause == EEXIST)
        return em_fail(error, "'%s' already exists and is left as it is. Give another name",
                       em_path_tail(draft->target));
    return em_fail(error, "cannot write '%s': %s", em_path_tail(draft->target), strerror(cause));
}

/* In doubt, it is taken for one. */
static bool may_hold_key(int fd, uint64_t size)
{
    static const char *const marks[] = {"empich-key", "empich-identity", "PRIVATE KEY"};
    uint8_t *start = em_secret_alloc(TELLING_BYTES);
    em_seal_reader *reader = em_seal_reader_create();
    bool may = !start || !reader || pread(fd, start, TELLING_BYTES, 0) < 0;
    if (!may && em_seal_has_magic(start)) {
        em_seal_reader_start(reader, (em_seal_source){.fd = fd, .end = size});
        em_seal_enter(reader, EM_SEAL_CIPHERTEXT);
        may = em_seal_fault(reader) != NULL;
    } else { /* A search's time would depend on a secret key's bytes. */
        for (size_t i = 0; !may && i < sizeof marks / sizeof *marks; i++)
            may = memmem(start, TELLING_BYTES, marks[i], strlen(marks[i])) != NULL;
    }
    em_seal_reader_free(reader);
    em_secret_free(start, TELLING_BYTES);
    return may;
}

/* Returns 1 if the target is there to be replaced, 0 if it is not there, or -1. */
static int check_target(const em_draft *draft, em_error *error)
{
    struct stat status;
    if (lstat(draft->target, &status) != 0)
        return errno == ENOENT ? 0 : em_draft_fail(draft, errno, error);
    if (!draft->replaces)
        return em_draft_fail(draft, EEXIST, error);
    if (!S_ISREG(status.st_mode))
        return em_fail(error, "cannot write '%s': it is not a regular file",
                       em_path_tail(draft->target));
    int fd = open(draft->target, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return em_draft_fail(draft, errno, error);
    bool precious = may_hold_key(fd, (uint64_t)status.st_size);
    close(fd);
    if (precious)
        return em_fail(error,
                       "'%s' seems to hold a key or parameters, and is left as it is. Give "
                       "another name",
                       em_path_tail(draft->target));
    return 1;
}

int em_draft_open(em_draft *draft, const char *path, mode_t mode, bool replaces, em_error *error)
{
    *draft = (em_draft){.replaces = replaces};
    /* What a link points to, so that the link survives. */
    if (!realpath(path, draft->target) && snprintf(draft->target, PATH_MAX, "%s", path) >= PATH_MAX)
        return em_draft_fail(draft, ENAMETOOLONG, error);
    if (check_target(draft, error) < 0)
        return -1;

    memcpy(draft->partial, draft->target, PATH_MAX);
    draft->fd = open(dirname(draft->partial), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
    unsigned suffix = 0;
    em_random(&suffix, sizeof suffix);
    snprintf(draft->partial, sizeof draft->partial, "%s.partial-%08x", draft->target, suffix);
    if (draft->fd < 0) {
        draft->fd = open(draft->partial, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
        if (draft->fd < 0)
            return em_draft_fail(draft, errno, error);
        draft->named = true;
        track(NULL, draft->partial);
    }
    draft->open = true;
    return 0;
}

/* Sets errno if it fails. */
static bool name(em_draft *draft, bool replaces)
{
    char unnamed[32];
    snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", draft->fd);
    if (!draft->named) {
        const char *first_name = replaces ? draft->partial : draft->target;
        if (linkat(AT_FDCWD, unnamed, AT_FDCWD, first_name, AT_SYMLINK_FOLLOW) != 0)
            return false;
        draft->named = replaces;
    }
    if (replaces)
        return rename(draft->partial, draft->target) == 0;
    /* Some file systems have only the first of these, and some only the second. */
    return !draft->named || link(draft->partial, draft->target) == 0 ||
           renameat2(AT_FDCWD, draft->partial, AT_FDCWD, draft->target, RENAME_NOREPLACE) == 0;
}

int em_draft_commit(em_draft *draft, em_error *error)
{
    int found =
        fsync(draft->fd) == 0 ? check_target(draft, error) : em_draft_fail(draft, errno, error);
    if (found >= 0 && !name(draft, found))
        found = em_draft_fail(draft, errno, error);
    em_draft_discard(draft);
    return found < 0 ? -1 : 0;
}

void em_draft_discard(em_draft *draft)
{
    if (!draft->open)
        return;
    close(draft->fd);
    if (draft->named)
        unlink(draft->partial);
    track(draft->partial, NULL);
    draft->open = false;
}
