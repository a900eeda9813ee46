/* Asks the dynamic loader, through ldd, what it would do with a program. */
#ifndef EM_TOOLS_INFO_LOADER_H
#define EM_TOOLS_INFO_LOADER_H

#include <json.h>

#include "base/error.h"

/* Appends {name, path} to `libraries` for each that `program` would load, and a line to `problems`
 * for each library, version or symbol that would be missing. Returns 0, or -1 if ldd cannot run. */
EM_MUST_CHECK int em_loader_ask(const char *program, json_object *libraries, json_object *problems,
                                em_error *error);

#endif
