#include "shm/loan.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static uint64_t own_namespace, own_pid;
static atomic_bool is_forbidden;

static void identify(void)
{
    struct stat state;
    is_forbidden = stat("/proc/self/ns/pid", &state) != 0;
    own_namespace = is_forbidden ? 0 : state.st_ino;
    own_pid = (uint64_t)getpid();
}

static bool is_allowed(void)
{
    pthread_once(&once, identify);
    return !is_forbidden;
}

em_loan em_loan_offer(void *address, size_t size)
{
    return is_allowed() ? (em_loan){own_namespace, own_pid, address, size} : (em_loan){0};
}

static bool copy(__typeof__(process_vm_readv) *call, const em_loan *loan, void *own)
{
    if (!is_allowed() || loan->pid_namespace != own_namespace)
        return false;
    for (size_t done = 0; done < loan->size;) {
        struct iovec here = {(char *)own + done, loan->size - done};
        struct iovec there = {(char *)loan->address + done, loan->size - done};
        ssize_t copied = call((pid_t)loan->pid, &here, 1, &there, 1, 0);
        if (copied < 0 && (errno == EPERM || errno == ENOSYS))
            is_forbidden = true;
        if (copied <= 0)
            return false;
        done += (size_t)copied;
    }
    return true;
}

bool em_loan_read(const em_loan *loan, void *to)
{
    return copy(process_vm_readv, loan, to);
}

bool em_loan_write(const em_loan *loan, void *from)
{
    return copy(process_vm_writev, loan, from);
}
