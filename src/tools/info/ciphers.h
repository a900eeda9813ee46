/* How fast each cipher is on this processor. */
#ifndef EM_TOOLS_INFO_CIPHERS_H
#define EM_TOOLS_INFO_CIPHERS_H

#include "tools/info/result.h"

/* Adds "ciphers" to `result`, and "speed" for the one that the job uses, named `chosen`. Adds to
 * `notes` each one that is clearly faster. */
void em_info_time_ciphers(json_object *result, const char *chosen, json_object *notes);

void em_info_print_ciphers(json_object *result);

#endif
