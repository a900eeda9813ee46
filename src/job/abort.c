#include "job/abort.h"

#include <poll.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "job/audit.h"
#include "job/mpich.h"
#include "job/reserve.h"

/* A reader that has stopped must not keep a broken job alive. */
#define READER_TIMEOUT_MILLISECONDS 5000

static bool has_unread_bytes(int fd)
{
    struct stat file;
    int bytes = 0;
    return fstat(fd, &file) == 0 && S_ISFIFO(file.st_mode) && ioctl(fd, FIONREAD, &bytes) == 0 &&
           bytes > 0;
}

/* A launcher that is told of the abort first may close the pipe with the reason still in it. */
static void wait_until_errors_are_read(void)
{
    struct pollfd reader_gone = {.fd = STDERR_FILENO};
    for (int waited = 0; waited < READER_TIMEOUT_MILLISECONDS; waited++) {
        if (!has_unread_bytes(STDERR_FILENO) || poll(&reader_gone, 1, 1) > 0)
            return;
    }
}

void em_abort(const char *format, ...)
{
    em_error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.text, sizeof error.text, format, arguments);
    va_end(arguments);
    em_reserve_release();
    fflush(stdout);
    fprintf(stderr, "Encrypted MPICH: %s\n", error.text);
    fflush(stderr);
    em_audit_note_failure(error.text);
    wait_until_errors_are_read();
    MPIR_pmi_abort(1, error.text);
    _exit(1);
}

void em_out_of_memory(void)
{
    em_abort("rank %d is out of memory. Raise its limit (ulimit -v), or use fewer ranks per node "
             "or fewer unmatched messages.",
             MPIR_Process.rank);
}

void *em_alloc(size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        em_out_of_memory();
    return memory;
}
