#include "keys/handover.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define MAGIC "empich-handover2"
#define SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE)
#define KEEP_DESCRIPTORS                                                                           \
    "A wrapper between mpiexec and the program has closed it. Make the wrapper keep inherited "    \
    "descriptors (close_fds=False in Python's subprocess, --preserve-fds for podman) or exec the " \
    "program"

/* The memory file holds this and then the key, which only the kernel ever copies. */
typedef struct {
    char magic[32];
    char source[sizeof((em_job_secret *)0)->source];
} preamble;

typedef struct {
    int pmi_fd, key_fd, lifeline_fd;
    uint64_t lifeline_inode;
    const char *job_id;
} handover;

/* Returns 0 unless `fd` is a socket. */
static uint64_t socket_inode(int fd)
{
    struct stat file;
    return fstat(fd, &file) == 0 && S_ISSOCK(file.st_mode) ? file.st_ino : 0;
}

int em_handover_store(const em_job_secret *secret, em_error *error)
{
    preamble head = {.magic = MAGIC};
    (void)snprintf(head.source, sizeof head.source, "%s", secret->source);
    struct iovec parts[] = {{&head, sizeof head}, {secret->key, EM_KEY_BYTES}};
    int fd = memfd_create("empich-key", MFD_ALLOW_SEALING);
    if (fd < 0 || fchmod(fd, 0400) != 0 || writev(fd, parts, 2) != sizeof head + EM_KEY_BYTES ||
        fcntl(fd, F_ADD_SEALS, SEALS) != 0)
        return em_fail(error, "cannot make a memory file for the job's key: %s", strerror(errno));
    return fd;
}

/* So that lifelines do not lower the number of ranks that a proxy can start. */
static void allow_one_more_descriptor(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur++ < limit.rlim_max)
        (void)setrlimit(RLIMIT_NOFILE, &limit);
}

/* Not a pipe: before Linux 5.6, closing any reader of one signals all the others. */
int em_handover_offer(int key_fd, const char *job_id, char value[EM_HANDOVER_VALUE_BYTES],
                      em_error *error)
{
    static int previous_rank_end = -1;
    if (previous_rank_end >= 0)
        close(previous_rank_end);
    allow_one_more_descriptor();
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0 || fcntl(ends[1], F_SETFD, FD_CLOEXEC) != 0)
        return em_fail(error, "cannot make a socket pair for a rank: %s. Raise 'ulimit -n'",
                       strerror(errno));
    previous_rank_end = ends[0];
    (void)snprintf(value, EM_HANDOVER_VALUE_BYTES, "%d:%d:%" PRIu64 ":%s", key_fd, ends[0],
                   socket_inode(ends[0]), job_id);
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
    char *end;
    found->lifeline_inode = strtoull(value, &end, 10);
    found->job_id = end + (*end == ':');
    uint64_t inode = socket_inode(found->pmi_fd);
    return inode == 0 || inode == strtoull(expected, NULL, 10);
}

/* If a wrapper closed the descriptor, its number may now be one of the program's own files. */
static bool read_preamble(int fd, preamble *head)
{
    return fcntl(fd, F_GET_SEALS) >= 0 && pread(fd, head, sizeof *head, 0) == sizeof *head &&
           memcmp(head->magic, MAGIC, sizeof MAGIC) == 0;
}

/* A wrapper's child outlives a killed proxy, and would wait for its peers for ever. */
static void die_with_proxy(const handover *found)
{
    int fd = found->lifeline_fd;
    if (found->lifeline_inode != 0 && socket_inode(fd) == found->lifeline_inode &&
        fcntl(fd, F_SETOWN, getpid()) == 0 && fcntl(fd, F_SETSIG, SIGKILL) == 0)
        (void)fcntl(fd, F_SETFL, O_ASYNC);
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

const char *em_handover_parent_port(void)
{
    handover found;
    return find_handover(&found) ? getenv(EM_PARENT_PORT_VARIABLE) : NULL;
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
