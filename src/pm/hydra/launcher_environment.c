#include "pm/hydra/launcher_environment.h"

#include <fnmatch.h>
#include <hydra.h>

#include <bsci.h>

#include "pm/complain.h"

#define SCHEDULERS "@(slurm|sge|lsf|ll)"
#define TAKE_A_LIST "@(slurm|sge)"
#define THEIR_PROGRAMS "@(srun|qrsh|blaunch|poe)"

#define NEEDED                                                                                     \
    "@(PATH|LD_LIBRARY_PATH|HOME|USER|LOGNAME|TMPDIR|XDG_CONFIG_HOME|KRB5CCNAME|HYDRA_*|HWLOC_*|"  \
    "SLURM*|_SLURM*|SRUN_*|SPANK_*|SGE_*|ARC|JOB_ID|LSB_*|LSF_*|LS_*|EGO_*|LOADL*|MP_*)"

/* A token that is a login, and settings that would divert the proxies' announcements. */
#define HARMFUL "@(SLURM_JWT|SLURM_LABELIO|SLURM_STDOUTMODE|SRUN_OUTPUT)"

static bool matches(const char *text, const char *pattern)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static char *name_of(const char *assignment)
{
    char *name = strndup(assignment, strcspn(assignment, "="));
    if (!name)
        em_give_up("mpiexec is out of memory");
    return name;
}

/* What Hydra does not give the ranks itself is the scheduler's to give. */
static bool is_needed(const char *name)
{
    int hydra_forwards_it = 1;
    (void)HYDT_bsci_query_env_inherit(name, &hydra_forwards_it);
    return matches(name, NEEDED) || !hydra_forwards_it;
}

void em_reduce_launcher_environment(void)
{
    const char *program = HYDT_bsci_info.launcher_exec;
    if (!matches(HYDT_bsci_info.launcher, SCHEDULERS) &&
        !(program && matches(basename(program), THEIR_PROGRAMS)))
        return;
    bool sends_all = !matches(HYDT_bsci_info.launcher, TAKE_A_LIST);
    char **kept = environ;
    for (char **entry = environ; *entry; entry++) {
        char *name = name_of(*entry);
        if (!matches(name, HARMFUL) && (!sends_all || is_needed(name)))
            *kept++ = *entry;
        free(name);
    }
    *kept = NULL;
}

char *em_list_needed_variables(const char *prefix)
{
    char *list = NULL;
    size_t size;
    FILE *stream = open_memstream(&list, &size);
    if (!stream)
        em_give_up("mpiexec is out of memory");
    (void)fprintf(stream, "%sPATH", prefix);
    for (char **entry = environ; *entry; entry++) {
        char *name = name_of(*entry);
        if (is_needed(name) && strcmp(name, "PATH") != 0)
            (void)fprintf(stream, ",%s", name);
        free(name);
    }
    if (fclose(stream) != 0)
        em_give_up("mpiexec is out of memory");
    return list;
}
