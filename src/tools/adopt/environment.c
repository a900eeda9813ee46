#include "tools/adopt/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONDA_MARK "conda-meta"
#define NAME_THE_FOLDER                                                                            \
    "Name an environment's folder: \"$CONDA_PREFIX\" or \"$VIRTUAL_ENV\" once it is active"

em_path em_path_join(const char *folder, const char *name)
{
    em_path path;
    if (snprintf(path.text, sizeof path.text, "%s/%s", folder, name) >= PATH_MAX)
        path.text[0] = '\0';
    return path;
}

bool em_path_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

bool em_path_is_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool em_is_environment(const char *folder)
{
    return em_path_exists(em_path_join(folder, CONDA_MARK).text) ||
           em_path_exists(em_path_join(folder, "pyvenv.cfg").text);
}

int em_environment_enter(em_environment *environment, const char *folder, em_error *error)
{
    if (chdir(folder) != 0 || !getcwd(environment->root, sizeof environment->root))
        return em_fail(error, "cannot enter '%s': %s. " NAME_THE_FOLDER, folder, strerror(errno));
    if (!em_is_environment("."))
        return em_fail(error, "'%s' has neither " CONDA_MARK " nor pyvenv.cfg. " NAME_THE_FOLDER,
                       folder);
    environment->is_conda = em_path_exists(CONDA_MARK);
    return 0;
}

int em_environment_claim(const em_environment *environment, em_error *error)
{
    struct stat status;
    int fd = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) != 0 || access(".", W_OK) != 0)
        return em_fail(error, "cannot change %s: %s. Ask its owner, or adopt a clone of it",
                       environment->root, strerror(errno));
    /* Some network file systems cannot lock a folder, which is no reason to stop. */
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return em_fail(error, "another 'empich adopt' is at work on %s. Wait for it to end",
                       environment->root);
    umask(~status.st_mode & (S_IRWXG | S_IRWXO));
    return 0;
}

bool em_link_read(const char *path, char target[PATH_MAX])
{
    ssize_t length = readlink(path, target, PATH_MAX - 1);
    target[length > 0 ? length : 0] = '\0';
    return length > 0;
}

em_path em_link_text(const char *path, const char *target)
{
    em_path text;
    snprintf(text.text, sizeof text.text, "%s", target);
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        text = em_path_join("..", text.text);
    return text;
}

bool em_link_leads_to(const char *path, const char *target)
{
    char found[PATH_MAX];
    return em_link_read(path, found) && strcmp(found, em_link_text(path, target).text) == 0;
}

bool em_link_is_ours(const char *path)
{
    char found[PATH_MAX];
    em_path state = em_link_text(path, EM_STATE);
    size_t length = strlen(state.text);
    return em_link_read(path, found) && strncmp(found, state.text, length) == 0 &&
           (found[length] == '\0' || found[length] == '/');
}
