/* The requests of pm/request.h. A process that our mpiexec did not start gets one of its own at its
 * first request: that of this library's installation, whatever the path holds. */
#ifndef EM_DYNAMIC_LAUNCHER_H
#define EM_DYNAMIC_LAUNCHER_H

#include <stdbool.h>

#include "base/error.h"
#include "pm/fields.h"

struct json_object *em_new_request(const char *action);

/* Takes over the request. Returns the answer, which the caller puts, or NULL on failure. */
struct json_object *em_ask_mpiexec(struct json_object *request, em_error *error);

/* The same, for a request whose answer holds nothing. */
EM_MUST_CHECK int em_tell_mpiexec(struct json_object *request, em_error *error);

/* True if this process would have to start its own. */
bool em_has_own_mpiexec(void);

#endif
