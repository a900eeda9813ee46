/* Which links make an environment adopted. */
#ifndef EM_TOOLS_ADOPT_PLAN_H
#define EM_TOOLS_ADOPT_PLAN_H

#include <json.h>

#include "tools/adopt/environment.h"

/* An object that maps each link's path to its target, in the order in which to make them. The
 * guards come first, so that no job starts on half an adoption. */
json_object *em_plan_links(const em_environment *environment, const char *installation,
                           bool was_interrupted);

/* An array of the paths below `root` that `pattern` matches, in order. Only the pattern's last part
 * may have wildcards. */
json_object *em_plan_matches(const char *root, const char *pattern);

#endif
