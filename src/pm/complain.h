/* The launcher's messages: "Encrypted MPICH: " and a line, on standard error, in one write. */
#ifndef EM_PM_COMPLAIN_H
#define EM_PM_COMPLAIN_H

#include <stdlib.h>

#include "base/error.h"

void em_complain(const char *format, ...) EM_PRINTF(1);

/* Later lines name that spawned job. Call it before any thread starts. */
void em_complain_for_spawned_job(int number);

/* The first such line from any thread, or NULL. */
const char *em_first_complaint(void);

#define em_give_up(...) (em_complain(__VA_ARGS__), exit(EXIT_FAILURE))

/* Ends the process because `feature` would open a connection that is not sealed. */
_Noreturn void em_refuse(const char *feature, const char *cure);

#endif
