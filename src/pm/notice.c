#include "pm/notice.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "keys/handover.h"
#include "pm/request.h"

#define IN_MPI "cmd=empich_in_mpi "
#define ABORT "cmd=empich_abort "
#define REQUEST "cmd=empich_request"
/* A reader that has stopped must not keep a broken job alive. */
#define READER_TIMEOUT_MILLISECONDS 5000

/* Returns PMI's socket, or -1 if nothing was sent. */
static int send_line(const char *line)
{
    char job_id[1];
    const char *number = getenv("PMI_FD");
    if (!number || !em_handover_job_id(job_id, sizeof job_id))
        return -1;
    int fd = (int)strtol(number, NULL, 10);
    return TEMP_FAILURE_RETRY(send(fd, line, strlen(line), MSG_NOSIGNAL)) < 0 ? -1 : fd;
}

void em_notice_in_mpi(bool in_mpi)
{
    (void)send_line(in_mpi ? IN_MPI "1\n" : IN_MPI "0\n");
}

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

void em_notice_abort(int code, bool of_world, const char *reason)
{
    wait_until_errors_are_read();
    char line[sizeof(em_error) + 64];
    int length = snprintf(line, sizeof line, ABORT "%d %d %.*s\n", code, of_world,
                          (int)sizeof(em_error) - 1, reason);
    for (int i = 0; i < length - 1; i++)
        if (line[i] == '\n')
            line[i] = ' ';
    int fd = send_line(line);
    if (fd < 0)
        return;
    char answer;
    while (TEMP_FAILURE_RETRY(read(fd, &answer, 1)) == 1)
        if (!of_world)
            return;
    _exit(code);
}

/* The proxy reads ahead while it looks for lines, so the frame waits for its answer. */
char *em_notice_request(const char *text)
{
    int fd = send_line(REQUEST "\n");
    char answer;
    return fd >= 0 && TEMP_FAILURE_RETRY(read(fd, &answer, 1)) == 1 ? em_frame_swap(fd, text)
                                                                    : NULL;
}

bool em_notice_is_request(const char *line)
{
    return strcmp(line, REQUEST) == 0;
}

bool em_notice_parse_in_mpi(const char *line, bool *in_mpi)
{
    if (strncmp(line, IN_MPI, strlen(IN_MPI)) != 0)
        return false;
    *in_mpi = line[strlen(IN_MPI)] == '1';
    return true;
}

bool em_notice_parse_abort(const char *line, int *code, bool *of_world, em_error *reason)
{
    if (strncmp(line, ABORT, strlen(ABORT)) != 0)
        return false;
    char *rest;
    *code = (int)strtol(line + strlen(ABORT), &rest, 10);
    *of_world = strtol(rest, &rest, 10) != 0;
    em_fail(reason, "%s", rest + (*rest == ' '));
    return true;
}
