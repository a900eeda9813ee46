#include "keys/handover.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAGIC "empich-handover1"
#define SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE)
#define KEEP_DESCRIPTORS                                                                           \
    "A wrapper between mpiexec and the program has closed it. Make the wrapper keep inherited "    \
    "descriptors (close_fds=False in Python's subprocess, --preserve-fds for podman) or exec the " \
    "program"

/* The memory file holds this and then the key, which only the kernel ever copies. */
typedef struct {
    char magic[sizeof MAGIC];
    uint64_t lifeline_inode;
    char source[sizeof((em_job_secret *)0)->source];
} preamble;

typedef struct {
    int pmi_fd, key_fd, lifeline_fd;
    const char *job_id;
} handover;

static uint64_t inode_of(int fd, mode_t type)
{
    struct stat file;
    return fstat(fd, &file) == 0 && (file.st_mode & S_IFMT) == type ? file.st_ino : 0;
}

int em_handover_offer(const em_job_secret *secret, char value[EM_HANDOVER_VALUE_BYTES],
                      em_error *error)
{
    int lifeline[2];
    if (pipe(lifeline) != 0 || fcntl(lifeline[1], F_SETFD, FD_CLOEXEC) != 0)
        return em_fail(error, "cannot make a pipe for the ranks: %s", strerror(errno));

    preamble head = {.magic = MAGIC, .lifeline_inode = inode_of(lifeline[0], S_IFIFO)};
    (void)snprintf(head.source, sizeof head.source, "%s", secret->source);
    struct iovec parts[] = {{&head, sizeof head}, {secret->key, EM_KEY_BYTES}};
    int fd = memfd_create("empich-key", MFD_ALLOW_SEALING);
    if (fd < 0 || fchmod(fd, 0400) != 0 || writev(fd, parts, 2) != sizeof head + EM_KEY_BYTES ||
        fcntl(fd, F_ADD_SEALS, SEALS) != 0)
        return em_fail(error, "cannot make a memory file for the job's key: %s", strerror(errno));
    (void)snprintf(value, EM_HANDOVER_VALUE_BYTES, "%d:%d:%s", fd, lifeline[0], secret->job_id);
    return 0;
}

/* Reads a descriptor's number and the character after it. */
static bool take_descriptor(const char **text, char terminator, int *fd)
{
    char *end;
    long number = strtol(*text, &end, 10);
    if (end == *text || *end != terminator || number < 0 || number > INT32_MAX)
        return false;
    *fd = (int)number;
    *text = end + 1;
    return true;
}

/* Returns false unless our proxy started this process. */
static bool find_handover(handover *found)
{
    const char *value = getenv(EM_HANDOVER_VARIABLE), *pmi = getenv("PMI_FD");
    const char *expected = getenv(EM_HANDOVER_SOCKET_VARIABLE);
    if (!value || !pmi || !expected || !take_descriptor(&pmi, '\0', &found->pmi_fd) ||
        !take_descriptor(&value, ':', &found->key_fd) ||
        !take_descriptor(&value, ':', &found->lifeline_fd))
        return false;
    found->job_id = value;
    uint64_t inode = inode_of(found->pmi_fd, S_IFSOCK);
    return inode == 0 || inode == strtoull(expected, NULL, 10);
}

/* If a wrapper closed the descriptor, its number may now be one of the program's own files. */
static bool read_preamble(int fd, preamble *head)
{
    return fcntl(fd, F_GET_SEALS) >= 0 && pread(fd, head, sizeof *head, 0) == sizeof *head &&
           memcmp(head->magic, MAGIC, sizeof MAGIC) == 0;
}

/* A wrapper's child outlives a killed proxy, and would wait for its peers for ever. The signal's
 * target belongs to an open file, so each rank opens the pipe anew. */
static void die_with_proxy(const handover *found)
{
    static bool armed;
    preamble head;
    if (armed || !read_preamble(found->key_fd, &head) ||
        inode_of(found->lifeline_fd, S_IFIFO) != head.lifeline_inode)
        return;
    char path[40];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", found->lifeline_fd);
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    armed = fd >= 0 && fcntl(fd, F_SETOWN, getpid()) == 0 && fcntl(fd, F_SETSIG, SIGKILL) == 0 &&
            fcntl(fd, F_SETFL, O_NONBLOCK | O_ASYNC) == 0;
}

int em_handover_greet(em_error *error)
{
    handover found;
    if (!find_handover(&found))
        return 0;
    size_t size = strlen(EM_HANDOVER_GREETING);
    if (TEMP_FAILURE_RETRY(send(found.pmi_fd, EM_HANDOVER_GREETING, size, MSG_NOSIGNAL)) < 0)
        return em_fail(error, "descriptor %d, this rank's link to mpiexec, is unusable (%s). %s",
                       found.pmi_fd, strerror(errno), KEEP_DESCRIPTORS);
    die_with_proxy(&found);
    return 0;
}

bool em_handover_job_id(char *job_id, size_t size)
{
    handover found;
    if (!find_handover(&found))
        return false;
    (void)snprintf(job_id, size, "%s", found.job_id);
    return true;
}

int em_handover_receive(em_job_secret *secret, em_error *error)
{
    handover found = {.key_fd = -1};
    preamble head;
    if (!find_handover(&found) || !read_preamble(found.key_fd, &head) ||
        pread(found.key_fd, secret->key, EM_KEY_BYTES, sizeof head) != EM_KEY_BYTES)
        return em_fail(error,
                       "no key for this job: descriptor %d, on which mpiexec passed the key, is "
                       "gone. %s, or use a key file: see 'empich keygen --help'",
                       found.key_fd, KEEP_DESCRIPTORS);
    (void)snprintf(secret->source, sizeof secret->source, "%.255s", head.source);
    return 0;
}
