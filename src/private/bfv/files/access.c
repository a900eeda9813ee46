#include "private/bfv/files/access.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int em_open_regular(const char *path, struct stat *status, em_error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe would wait for a writer */
    if (fd < 0)
        return em_fail(error, "cannot open '%s': %s", em_path_tail(path), strerror(errno));
    if (fstat(fd, status) == 0 && S_ISREG(status->st_mode))
        return fd;
    close(fd);
    return em_fail(error, "cannot read '%s': it is not a regular file", em_path_tail(path));
}

int em_read_at(int fd, void *bytes, size_t size, uint64_t at)
{
    for (size_t done = 0; done < size;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(pread(fd, (char *)bytes + done, size - done, (off_t)(at + done)));
        if (count <= 0)
            return count ? errno : ENODATA;
        done += (size_t)count;
    }
    return 0;
}

int em_write_at(int fd, const void *bytes, size_t size, uint64_t at)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pwrite(fd, (const char *)bytes + done, size - done, (off_t)(at + done)));
        if (count <= 0)
            return count ? errno : ENOSPC;
        done += (size_t)count;
    }
    return 0;
}
