/* A file that gets its name only when it is complete. Until then it has none, so it goes with its
 * process. Where the file system cannot do that, as on NFS, it is called NAME.partial-XXXXXXXX.
 *
 * Functions that take an `error` return 0, or -1 with the cause. */
#ifndef EM_PRIVATE_BFV_FILES_DRAFT_H
#define EM_PRIVATE_BFV_FILES_DRAFT_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* It starts as zeroes, and must not move while it is open. */
typedef struct {
    bool open, replaces, named;
    int fd;
    char target[PATH_MAX], partial[PATH_MAX + 32];
} em_draft;

/* Even if it `replaces`, that is never a key, parameters or anything but a regular file. */
EM_MUST_CHECK int em_draft_open(em_draft *draft, const char *path, mode_t mode, bool replaces,
                                em_error *error);

/* These two close the draft. One that is not open may be discarded. */
EM_MUST_CHECK int em_draft_commit(em_draft *draft, em_error *error);
void em_draft_discard(em_draft *draft);

/* Says that writing failed with the errno value `cause`. */
int em_draft_fail(const em_draft *draft, int cause, em_error *error);

/* For a signal handler: removes the partial files of open drafts. */
void em_draft_remove_partial_files(void);

#endif
