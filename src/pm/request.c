#include "pm/request.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static bool move_all(int socket, char *bytes, size_t size, bool sends)
{
    for (ssize_t moved; size > 0; bytes += moved, size -= (size_t)moved) {
        moved = TEMP_FAILURE_RETRY(sends ? send(socket, bytes, size, MSG_NOSIGNAL)
                                         : recv(socket, bytes, size, 0));
        if (moved <= 0)
            return false;
    }
    return true;
}

bool em_frame_send(int socket, const char *text)
{
    uint32_t size = (uint32_t)strlen(text);
    return move_all(socket, (char *)&size, sizeof size, true) &&
           move_all(socket, (char *)text, size, true);
}

char *em_frame_receive(int socket)
{
    uint32_t size;
    if (!move_all(socket, (char *)&size, sizeof size, false) || size > EM_FRAME_MAX_BYTES)
        return NULL;
    char *text = calloc((size_t)size + 1, 1);
    if (text && move_all(socket, text, size, false))
        return text;
    free(text);
    return NULL;
}

char *em_frame_swap(int socket, const char *text)
{
    return em_frame_send(socket, text) ? em_frame_receive(socket) : NULL;
}

/* Returns an errno. */
static int start(const char *path, char *const *arguments, char *const *environment, int socket,
                 pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int cause = posix_spawn_file_actions_adddup2(&actions, socket, EM_FAMILY_SOCKET);
    if (!cause)
        cause = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!cause)
        cause = posix_spawn(pid, path, &actions, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

int em_start_mpiexec(const char *path, const char *name, const char *option,
                     char *const *environment, pid_t *pid, em_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return em_fail(error, "cannot make a socket pair for mpiexec: %s. Raise 'ulimit -n'.",
                       strerror(errno));
    int cause =
        start(path, (char *const[]){(char *)name, (char *)option, NULL}, environment, ends[1], pid);
    close(ends[1]);
    if (cause == 0)
        return ends[0];
    close(ends[0]);
    return em_fail(error, "cannot start %s: %s. Check the installation, and 'ulimit -u'.", path,
                   strerror(cause));
}
