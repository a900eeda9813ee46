#include "tools/tune/output.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char target[PATH_MAX]; /* what a link points to, so that the link survives */
    char path[PATH_MAX + 32];
    FILE *file;
} draft;

static int cannot_write(const char *path, const char *cause, em_error *error)
{
    return em_fail(error, "cannot write '%s': %s; give -o another file", path, cause);
}

static int open_draft(draft *new_file, const char *path, em_error *error)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        if (errno != ENOENT)
            return cannot_write(path, strerror(errno), error);
        snprintf(new_file->target, PATH_MAX, "%s", path);
    } else if (!S_ISREG(status.st_mode)) {
        return cannot_write(path, "it is not a regular file", error);
    } else if (access(path, W_OK) != 0 || !realpath(path, new_file->target)) {
        return cannot_write(path, strerror(errno), error);
    }
    snprintf(new_file->path, sizeof new_file->path, "%s.%d", new_file->target, (int)getpid());
    new_file->file = fopen(new_file->path, "wxe");
    return new_file->file ? 0 : cannot_write(path, strerror(errno), error);
}

int em_tune_check_output(const char *path, em_error *error)
{
    draft new_file = {0};
    if (open_draft(&new_file, path, error) != 0 || !new_file.file)
        return -1;
    fclose(new_file.file);
    unlink(new_file.path);
    return 0;
}

int em_tune_save(const em_table *table, const char *comment, const char *path, em_error *error)
{
    draft new_file = {0};
    if (open_draft(&new_file, path, error) != 0 || !new_file.file)
        return -1;
    em_table_write(table, comment, new_file.file);
    bool written = !ferror(new_file.file);
    if (fclose(new_file.file) == 0 && written && rename(new_file.path, new_file.target) == 0)
        return 0;
    cannot_write(path, strerror(errno), error);
    unlink(new_file.path);
    return -1;
}
