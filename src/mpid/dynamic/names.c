/* Where published names are kept. The first of these that applies decides:
 *
 *   1. in the folder that MPIR_CVAR_NAMESERV_FILE_PUBDIR names, for all jobs that see it;
 *   2. with another launcher that has started several ranks, for that job (job/names.h);
 *   3. with our mpiexec, for the whole family. */
#include "job/names.h"

#include "base/hex.h"
#include "crypto/kdf.h"
#include "mpid/dynamic/hooks.h"
#include "mpid/dynamic/intercomm.h"
#include "mpid/dynamic/launcher.h"

#define FILE_PREFIX "empich-name-"

/* Returns false if names are not kept in files. A hash makes a file's name of any text. */
static bool find_file(char path[PATH_MAX], const char *service)
{
    const char *folder = MPIR_CVAR_NAMESERV_FILE_PUBDIR;
    uint8_t hash[EM_HASH_BYTES];
    char digits[2 * EM_HASH_BYTES + 1];
    em_hash(hash, service, strlen(service), NULL, 0);
    em_hex_encode(digits, hash, sizeof hash);
    snprintf(path, PATH_MAX, "%s/" FILE_PREFIX "%s", folder ? folder : "", digits);
    return folder && *folder;
}

static int file_error(int error_class, const char *action, const char *service)
{
    em_error error;
    em_fail(&error, "cannot %s the name '%.60s' in MPIR_CVAR_NAMESERV_FILE_PUBDIR (%.80s): %s.",
            action, service, MPIR_CVAR_NAMESERV_FILE_PUBDIR,
            errno == ENOENT ? "there is no such name or folder" : strerror(errno));
    return em_error_of(error_class, &error);
}

/* It replaces what a job that failed has left, and a reader never sees half of it. */
static bool write_file(const char *path, const char *port)
{
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_written = dprintf(fd, "%s", port) >= 0;
    if (close(fd) == 0 && is_written && rename(draft, path) == 0)
        return true;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return false;
}

static bool read_file(const char *path, char *port)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, port, MPI_MAX_PORT_NAME - 1);
    close(fd);
    port[size < 0 ? 0 : size] = '\0';
    return size >= 0;
}

static bool is_with_other_launcher(void)
{
    return MPIR_Process.size > 1 && em_has_own_mpiexec();
}

static struct json_object *request_for(const char *action, const char *service, const char *port)
{
    struct json_object *request = em_new_request(action);
    em_set_text_field(request, "service", service);
    em_set_text_field(request, "port", port);
    return request;
}

static int tell(struct json_object *request, int error_class)
{
    em_error error;
    return em_tell_mpiexec(request, &error) ? em_error_of(error_class, &error) : MPI_SUCCESS;
}

int em_publish_name(const char *service, const char *port)
{
    char path[PATH_MAX];
    if (find_file(path, service))
        return write_file(path, port) ? MPI_SUCCESS : file_error(MPI_ERR_NAME, "publish", service);
    return is_with_other_launcher() ? em_names_publish(service, port)
                                    : tell(request_for("publish", service, port), MPI_ERR_NAME);
}

int em_look_up_name(const char *service, char *port)
{
    char path[PATH_MAX];
    if (find_file(path, service))
        return read_file(path, port) ? MPI_SUCCESS : file_error(MPI_ERR_NAME, "look up", service);
    if (is_with_other_launcher())
        return em_names_lookup(service, port);
    em_error error;
    struct json_object *answer = em_ask_mpiexec(request_for("lookup", service, NULL), &error);
    if (!answer)
        return em_error_of(MPI_ERR_NAME, &error);
    MPL_strncpy(port, em_text_field(answer, "port"), MPI_MAX_PORT_NAME);
    json_object_put(answer);
    return MPI_SUCCESS;
}

int em_unpublish_name(const char *service)
{
    char path[PATH_MAX];
    if (find_file(path, service))
        return unlink(path) == 0 ? MPI_SUCCESS : file_error(MPI_ERR_SERVICE, "unpublish", service);
    return is_with_other_launcher()
               ? em_names_unpublish(service)
               : tell(request_for("unpublish", service, NULL), MPI_ERR_SERVICE);
}
