/* What adoption has done to an environment, or is about to do. It is written before the deed:
 *
 *   {"format": 1, "finished": true, "links": ["bin/mpiexec", ...], "folders": ["include", ...]}
 */
#ifndef EM_TOOLS_ADOPT_RECORD_H
#define EM_TOOLS_ADOPT_RECORD_H

#include <json.h>

#include "tools/adopt/environment.h"

#define EM_RECORD EM_STATE "/record.json"
/* Where a file or link is made before it is renamed into place. */
#define EM_DRAFT EM_STATE "/draft"

typedef struct {
    bool exists;
    bool is_finished;
    json_object *links;   /* paths */
    json_object *folders; /* those that the environment lacked, each after its parent */
} em_record;

/* An environment with no record gets an empty one. Free it even after a failure. */
EM_MUST_CHECK int em_record_read(em_record *record, em_error *error);

/* Replaces the file in one step, and waits for the disk. */
EM_MUST_CHECK int em_record_write(const em_record *record, bool is_finished, em_error *error);

void em_record_free(em_record *record);

/* Appends `path` to one of the record's arrays, unless it is there. */
void em_record_include(json_object *paths, const char *path);

#endif
