#include "base/thread.h"

#include <link.h>

#define STACK_BYTES ((size_t)512 << 10)

sigset_t em_block_signals(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t blocked, previous;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    return previous;
}

void em_restore_signals(const sigset_t *previous)
{
    pthread_sigmask(SIG_SETMASK, previous, NULL);
}

/* The C library takes a thread's variables out of its stack, and the program's may be large. */
static int add_thread_variables(struct dl_phdr_info *object, size_t size, void *bytes)
{
    (void)size;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type == PT_TLS)
            *(size_t *)bytes += object->dlpi_phdr[i].p_memsz + object->dlpi_phdr[i].p_align;
    }
    return 0;
}

int em_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    size_t stack_bytes = STACK_BYTES;
    dl_iterate_phdr(add_thread_variables, &stack_bytes);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    sigset_t previous = em_block_signals();
    int error_number = pthread_create(thread, &attributes, run, argument);
    em_restore_signals(&previous);
    pthread_attr_destroy(&attributes);
    return error_number;
}
