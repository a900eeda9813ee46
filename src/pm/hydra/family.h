/* The first mpiexec of a family answers its ranks' requests (pm/request.h). It runs each spawned
 * job under an mpiexec of its own, which passes that job's requests on. So a job's end, orderly or
 * not, is nothing to the other jobs' launchers. */
#ifndef EM_PM_HYDRA_FAMILY_H
#define EM_PM_HYDRA_FAMILY_H

#include <stdbool.h>
#include <sys/types.h>

/* The caller frees the result. */
char *em_family_answer(const char *request);

/* Answers the requests on that socket until it closes. */
void em_family_serve(int socket);

/* True while a spawned job runs, or a socket is served. */
bool em_family_is_alive(void);

/* `pid` is any child of mpiexec's that has been reaped. Returns true if it ran a spawned job. */
bool em_family_note_exit(pid_t pid);

void em_family_signal(int number);

#endif
