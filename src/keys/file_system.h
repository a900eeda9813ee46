/* Whether a file's bytes would cross a network in the clear. */
#ifndef EM_KEYS_FILE_SYSTEM_H
#define EM_KEYS_FILE_SYSTEM_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#define EM_FILE_SYSTEM_NAME_BYTES 64

/* True if `path`, or else the nearest folder above it that exists, is on a file system that is
 * known to be local or encrypted. Otherwise gives the file system's type, such as "nfs4". */
bool em_file_system_is_private(const char *path, char type[EM_FILE_SYSTEM_NAME_BYTES]);

/* The same verdict on `device`, from a table in the form of /proc/self/mountinfo. */
bool em_mount_is_encrypted(FILE *mounts, dev_t device, char type[EM_FILE_SYSTEM_NAME_BYTES]);

#endif
