#include "shm/region.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "crypto/secret.h"

typedef struct {
    char text[32];
} path;

uintmax_t em_region_namespace(void)
{
    struct stat state;
    return stat("/proc/self/ns/ipc", &state) == 0 ? state.st_ino : 0;
}

/* There is no second folder to try: /tmp may be a network file system. */
static path path_of(const em_region_name *name)
{
    path file;
    snprintf(file.text, sizeof file.text, "/dev/shm/empich-%08" PRIx32, name->file_number);
    return file;
}

static void *map(size_t size, int flags, int file)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, file, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

/* A segment reserves nothing, so its first touches would get a process killed. */
static bool exceeds_the_host(size_t size)
{
    struct sysinfo host;
    return sysinfo(&host) == 0 && size / host.mem_unit > host.totalram + host.totalswap;
}

/* A window is the program's own data, which belongs in its core dump. */
static void *keep_in_dumps(void *segment, size_t size)
{
    if (segment)
        madvise(segment, size, MADV_DODUMP);
    return segment;
}

/* The kernel would answer a file beyond `ulimit -f` with SIGXFSZ. */
static int take_pages(int file, size_t size)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
        return EFBIG;
    int cause;
    do
        cause = posix_fallocate(file, 0, (off_t)size);
    while (cause == EINTR);
    return cause;
}

static void *create_file(size_t size, em_region_name *name)
{
    int file;
    do {
        em_random(&name->file_number, sizeof name->file_number);
        file = open(path_of(name).text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    } while (file < 0 && errno == EEXIST);
    if (file < 0)
        return NULL;
    void *memory = map(size, MAP_SHARED, file);
    int cause = memory ? take_pages(file, size) : errno;
    close(file);
    if (cause == 0)
        return memory;
    if (memory)
        munmap(memory, size);
    unlink(path_of(name).text);
    errno = cause;
    return NULL;
}

static const char *cure_for(int cause)
{
    switch (cause) {
    case ENOMEM:
        return "Raise `ulimit -v`, or ask for less.";
    case EMFILE:
        return "Raise `ulimit -n`.";
    case EFBIG:
        return "Raise `ulimit -f`.";
    case ENOSPC:
        return "Enlarge /dev/shm (a container's --shm-size), or ask for less.";
    default:
        return "Give a host's ranks one /dev/shm that they can write to.";
    }
}

static void *explain(void *memory, size_t size, em_error *error)
{
    int cause = errno;
    if (!memory)
        em_fail(error, "cannot get %zu bytes of shared memory: %s. %s", size, strerror(cause),
                cure_for(cause));
    return memory;
}

void *em_region_create(em_region_kind preferred, size_t size, em_region_name *name, em_error *error)
{
    void *memory = NULL;
    *name = (em_region_name){.kind = exceeds_the_host(size) ? EM_REGION_NONE : preferred};
    errno = ENOMEM;
    if (name->kind == EM_REGION_PRIVATE)
        memory = map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (name->kind == EM_REGION_SYSTEM_V &&
        !(memory = keep_in_dumps(em_segment_create(size, &name->segment), size)))
        name->kind = EM_REGION_FILE;
    if (name->kind == EM_REGION_FILE)
        memory = create_file(size, name);
    if (!memory)
        name->kind = EM_REGION_NONE;
    return explain(memory, size, error);
}

/* A name may have come through the launcher, so it is not trusted to give the size. */
static void *attach_file(const em_region_name *name, size_t size)
{
    int file = open(path_of(name).text, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (file < 0)
        return NULL;
    struct stat state;
    errno = EINVAL;
    void *memory = NULL;
    if (fstat(file, &state) == 0 && (size_t)state.st_size == size && state.st_uid == geteuid())
        memory = map(size, MAP_SHARED, file);
    close(file);
    return memory;
}

void *em_region_attach(const em_region_name *name, size_t size, em_error *error)
{
    return explain(name->kind == EM_REGION_SYSTEM_V
                       ? keep_in_dumps(em_segment_attach(&name->segment, size), size)
                       : attach_file(name, size),
                   size, error);
}

void em_region_detach(em_region_kind kind, void *memory, size_t size)
{
    if (kind == EM_REGION_SYSTEM_V)
        em_segment_detach(memory);
    else
        munmap(memory, size);
}

void em_region_unlink(const em_region_name *name)
{
    if (name->kind == EM_REGION_FILE)
        unlink(path_of(name).text);
}
