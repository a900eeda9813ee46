/* Making and unmaking an environment's links.
 *
 * The environment's own files are only ever renamed, never opened for writing: they may be hard
 * links into a package cache. Either function carries on from wherever either was interrupted. */
#ifndef EM_TOOLS_ADOPT_CHANGE_H
#define EM_TOOLS_ADOPT_CHANGE_H

#include "tools/adopt/record.h"

EM_MUST_CHECK int em_change_adopt(em_record *record, const char *installation, json_object *plan,
                                  em_error *error);

EM_MUST_CHECK int em_change_undo(em_record *record, em_error *error);

#endif
