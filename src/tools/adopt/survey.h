/* Whether Encrypted MPICH can serve everything in an environment. */
#ifndef EM_TOOLS_ADOPT_SURVEY_H
#define EM_TOOLS_ADOPT_SURVEY_H

#include <json.h>

#include "tools/adopt/environment.h"

/* Arrays of sentences. */
typedef struct {
    json_object *problems; /* a second MPI inside, or what would stop working */
    json_object *warnings; /* what may load an MPI from outside, as optional plug-ins often do */
} em_findings;

/* Reads every program and library that `plan` leaves in place, and runs none. */
EM_MUST_CHECK int em_survey(const em_environment *environment, const char *installation,
                            json_object *plan, em_findings findings, em_error *error);

#endif
