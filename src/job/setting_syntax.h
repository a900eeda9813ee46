/* MPICH's own errors for a malformed setting give no cure, and a number that is too large wraps. */
#ifndef EM_JOB_SETTING_SYNTAX_H
#define EM_JOB_SETTING_SYNTAX_H

/* Ends the process if MPICH could not read one of our settings. Needs no part of MPI. */
void em_check_setting_syntax(void);

#endif
