/* The two hooks at the top of MPICH's initialisation, before the netmod starts the job. */
#ifndef EM_JOB_START_H
#define EM_JOB_START_H

/* Before MPICH reads the settings: takes one of ours that it could not read out of the environment.
 * MPICH's own error gives no cure and leaves no report, and a number that is too large wraps. It
 * ends the process if there is no memory to read them. */
void em_set_aside_malformed_settings(void);

/* Once PMI has started: begins the audit trail, and ends the job if a setting was set aside. */
void em_start_with_launcher(void);

#endif
