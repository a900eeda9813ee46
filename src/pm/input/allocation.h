/* Hosts as schedulers list them. Each function appends to `hosts`. */
#ifndef EM_PM_INPUT_ALLOCATION_H
#define EM_PM_INPUT_ALLOCATION_H

#include "pm/input/hosts.h"

/* Grid Engine's PE_HOSTFILE: lines of a name, a count, and words that do not matter here. */
EM_MUST_CHECK int em_sge_hosts_parse(em_hosts *hosts, const char *text, em_error *error);

/* LSF's LSB_MCPU_HOSTS: names and counts in turn. */
EM_MUST_CHECK int em_lsf_hosts_parse(em_hosts *hosts, const char *text, em_error *error);

/* Slurm's node list, such as "a[08-11,15]-ib,r[1-2]n[1-4]", and its tasks for each node, such as
 * "4(x12),2". Without `counts`, each node has one slot. */
EM_MUST_CHECK int em_slurm_hosts_parse(em_hosts *hosts, const char *names, const char *counts,
                                       em_error *error);

#endif
