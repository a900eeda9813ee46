/* Opening, reading and writing the files that users name. */
#ifndef EM_PRIVATE_BFV_FILES_ACCESS_H
#define EM_PRIVATE_BFV_FILES_ACCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"

/* Opens a regular file for reading. Returns its descriptor, or -1 with the cause. */
int em_open_regular(const char *path, struct stat *status, em_error *error);

/* It leaves out the device, whose number differs between the hosts that mount it. */
static inline bool em_is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           memcmp(&a->st_ctim, &b->st_ctim, sizeof a->st_ctim) == 0;
}

/* These move all `size` bytes. They return 0 or an errno value. */
int em_read_at(int fd, void *bytes, size_t size, uint64_t at);
int em_write_at(int fd, const void *bytes, size_t size, uint64_t at);

/* As much of a path as leaves room for the cause in an MPI error string. */
static inline const char *em_path_tail(const char *path)
{
    size_t length = strlen(path), most = 200;
    return length > most ? path + length - most : path;
}

#endif
