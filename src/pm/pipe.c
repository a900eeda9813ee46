#include "pm/pipe.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

ssize_t em_pipe_write(int fd, const void *bytes, size_t size)
{
    struct sigaction ignore = {.sa_handler = SIG_IGN}, before;
    sigaction(SIGPIPE, &ignore, &before);
    ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes, size));
    sigaction(SIGPIPE, &before, NULL);
    return written;
}
