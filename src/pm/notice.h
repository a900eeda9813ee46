/* What a rank tells our proxy beside PMI's commands, as lines on PMI's socket. Under any other
 * launcher nothing is sent.
 *
 *   cmd=empich_in_mpi 0|1
 *   cmd=empich_abort CODE WORLD REASON      WORLD is 1, or 0 for a smaller communicator
 *   cmd=empich_request                      once the proxy answers, a frame goes each way */
#ifndef EM_PM_NOTICE_H
#define EM_PM_NOTICE_H

#include <stdbool.h>

#include "base/error.h"

/* PMI is finalised only by an exit handler, which _exit and exec skip. So this is how the proxy
 * knows whether a rank that ends has left others waiting. */
void em_notice_in_mpi(bool in_mpi);

/* Once standard error has been read, asks for the job's end and waits to be killed. It returns
 * under other launchers, and when the proxy answers that the job survives the abort of a
 * communicator smaller than the world. */
void em_notice_abort(int code, bool of_world, const char *reason);

/* Passes a request of pm/request.h to mpiexec. Returns the answer, which the caller frees, or NULL.
 */
char *em_notice_request(const char *text);

/* For the proxy. Each returns false if `line`, given without its newline, is not of its kind. */
bool em_notice_is_request(const char *line);
bool em_notice_parse_in_mpi(const char *line, bool *in_mpi);
bool em_notice_parse_abort(const char *line, int *code, bool *of_world, em_error *reason);

#endif
