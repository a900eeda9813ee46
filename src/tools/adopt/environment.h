/* A conda environment or a venv, and the links that adoption puts in it.
 *
 * Every such link is relative and leads into EM_STATE, so it is known by its target alone:
 *
 *   ENV/bin/mpiexec -> ../.empich/installation/bin/mpiexec
 *   ENV/.empich/installation -> PREFIX
 *   ENV/.empich/saved/bin/mpiexec      what was at ENV/bin/mpiexec
 *   ENV/.empich/guards/                what stops a job once an update has replaced the links
 *   ENV/.empich/record.json            see record.h
 */
#ifndef EM_TOOLS_ADOPT_ENVIRONMENT_H
#define EM_TOOLS_ADOPT_ENVIRONMENT_H

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

#define EM_STATE ".empich"
#define EM_INSTALLATION_LINK EM_STATE "/installation"
#define EM_GUARDS EM_STATE "/guards"
#define EM_SAVED EM_STATE "/saved"

typedef struct {
    char root[PATH_MAX];
    bool is_conda;
} em_environment;

/* Makes `folder` the current one. All other paths of adoption are relative to it. */
EM_MUST_CHECK int em_environment_enter(em_environment *environment, const char *folder,
                                       em_error *error);

/* Prepares to change it: keeps other adoptions out until this process ends, and gives new files the
 * environment's own permissions. */
EM_MUST_CHECK int em_environment_claim(const em_environment *environment, em_error *error);

bool em_is_environment(const char *folder);

/* A path in a value, so that it can be an argument. One that does not fit becomes empty, which
 * every system call refuses. */
typedef struct {
    char text[PATH_MAX];
} em_path;

em_path em_path_join(const char *folder, const char *name);

/* True of a link whose target is missing, too. */
bool em_path_exists(const char *path);

/* False of a link to a folder. */
bool em_path_is_folder(const char *path);

bool em_link_read(const char *path, char target[PATH_MAX]);

/* What a link at `path` must hold to reach `target`. */
em_path em_link_text(const char *path, const char *target);

bool em_link_leads_to(const char *path, const char *target);

/* Whether adoption put it there. */
bool em_link_is_ours(const char *path);

#endif
