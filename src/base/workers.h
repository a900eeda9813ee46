/* Threads that share the sealing or opening of one chunk with its caller. They start on first use,
 * sleep when idle, take no signals and run only the task given. One caller at a time. */
#ifndef EM_BASE_WORKERS_H
#define EM_BASE_WORKERS_H

#define EM_THREADS_MAX 16

/* Runs task(context, i) for every i below `count` (at most 255) on up to `threads` threads, the
 * caller among them, and returns when all are done. The caller takes whatever no worker has
 * started, so a sleeping or missing worker delays nothing. */
void em_workers_run(int threads, int count, void (*task)(void *context, int index), void *context);

/* How many workers are using a core at this moment. */
int em_workers_awake(void);

/* Ends the threads. A later run starts them again. */
void em_workers_stop(void);

#endif
