/* The library's own threads. */
#ifndef EM_BASE_THREAD_H
#define EM_BASE_THREAD_H

#include <pthread.h>
#include <signal.h>

#include "base/error.h"

/* As pthread_create. The thread takes none of the program's signals, and its stack takes little
 * address space. */
EM_MUST_CHECK int em_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* A thread that is started between these two gets no signal but for a fault of its own. */
sigset_t em_block_signals(void);
void em_restore_signals(const sigset_t *previous);

#endif
