/* From MPIR_CVAR_ENCRYPT_REPORT_FILE to a path that is safe to write, also in a folder that other
 * users can write. */
#ifndef EM_JOB_AUDIT_PATH_H
#define EM_JOB_AUDIT_PATH_H

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

typedef struct {
    char text[PATH_MAX]; /* absolute, and no symbolic link unless it is a stream */
    bool is_stream;      /* a pipe, a device or a descriptor, which cannot be replaced */
} em_audit_path;

/* Expands %j, %u and %% in `setting`, and makes missing folders whose names had a %j or %u. The
 * error is a clause for a sentence of the caller's. */
EM_MUST_CHECK int em_audit_path_find(em_audit_path *path, const char *setting, const char *id,
                                     em_error *error);

/* The user's name, or number if it has none. */
const char *em_user_name(void);

#endif
