/* Writing to a pipe whose reader may have gone. */
#ifndef EM_PM_PIPE_H
#define EM_PM_PIPE_H

#include <sys/types.h>

/* As write(), but with no SIGPIPE, which would kill mpiexec or make a proxy kill its ranks. */
ssize_t em_pipe_write(int fd, const void *bytes, size_t size);

#endif
