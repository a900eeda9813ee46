#include "mpid/dynamic/launcher.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <libgen.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "job/abort.h"
#include "job/mpich.h"
#include "job/secret.h"
#include "keys/handover.h"
#include "pm/notice.h"
#include "pm/request.h"

/* What would make a spawned rank, a proxy or srun take itself for part of this process's job. */
#define OF_THIS_JOB                                                                                \
    "@(PMI_*|PMIX_*|HYDI_*|EMPICH_HANDOVER=*|"                                                     \
    "SLURM_STEP*|SLURM_PMI*|SLURM_CPU_BIND*|SLURM_MPI_TYPE=*)"

static int own_mpiexec = -1;

struct json_object *em_new_request(const char *action)
{
    struct json_object *request = json_object_new_object();
    if (!request)
        em_out_of_memory();
    em_set_text_field(request, "do", action);
    return request;
}

bool em_has_own_mpiexec(void)
{
    return !em_handover_job_id(NULL, 0);
}

/* The loader may know the library by a relative path, so this runs before the program can move. */
static char mpiexec_path[PATH_MAX + 32];

__attribute__((constructor)) static void find_mpiexec(void)
{
    Dl_info library;
    char file[PATH_MAX];
    if (dladdr(mpiexec_path, &library) && realpath(library.dli_fname, file))
        snprintf(mpiexec_path, sizeof mpiexec_path, "%s/bin/mpiexec.hydra", dirname(dirname(file)));
}

static char **environment_for_mpiexec(void)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **kept = em_alloc((count + 1) * sizeof *kept), **next = kept;
    for (size_t i = 0; i < count; i++) {
        if (fnmatch(OF_THIS_JOB, environ[i], FNM_EXTMATCH) != 0)
            *next++ = environ[i];
    }
    *next = NULL;
    return kept;
}

static int start_own_mpiexec(em_error *error)
{
    pid_t pid;
    char **environment = environment_for_mpiexec();
    own_mpiexec =
        em_start_mpiexec(mpiexec_path, mpiexec_path, EM_SERVING_OPTION, environment, &pid, error);
    free(environment);
    if (own_mpiexec < 0)
        return -1;
    /* If it has failed, its answer is found missing. It goes on in a child of its own. */
    (void)TEMP_FAILURE_RETRY(send(own_mpiexec, em_family_key(), EM_KEY_BYTES, MSG_NOSIGNAL));
    (void)TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return 0;
}

/* One that has ended, as after a second Ctrl-C, is replaced. */
static char *ask_own_mpiexec(const char *text, em_error *error)
{
    if (own_mpiexec >= 0 && poll(&(struct pollfd){own_mpiexec, POLLIN, 0}, 1, 0) > 0) {
        close(own_mpiexec);
        own_mpiexec = -1;
    }
    return own_mpiexec < 0 && start_own_mpiexec(error) ? NULL : em_frame_swap(own_mpiexec, text);
}

struct json_object *em_ask_mpiexec(struct json_object *request, em_error *error)
{
    const char *text = em_json_text(request);
    char *reply = NULL;
    em_fail(error, "mpiexec gave no answer. Look for its own error.");
    MPID_THREAD_CS_ENTER(VCI, MPIR_THREAD_VCI_PMI_MUTEX);
    if (strlen(text) > EM_FRAME_MAX_BYTES / 2)
        em_fail(error, "the arguments have over %u MiB. Put them in a file.",
                EM_FRAME_MAX_BYTES >> 21);
    else
        reply = em_has_own_mpiexec() ? ask_own_mpiexec(text, error) : em_notice_request(text);
    MPID_THREAD_CS_EXIT(VCI, MPIR_THREAD_VCI_PMI_MUTEX);
    json_object_put(request);
    struct json_object *answer = reply ? json_tokener_parse(reply) : NULL;
    free(reply);
    if (!em_text_field(answer, "error"))
        return answer;
    em_fail(error, "%s", em_text_field(answer, "error"));
    json_object_put(answer);
    return NULL;
}

int em_tell_mpiexec(struct json_object *request, em_error *error)
{
    struct json_object *answer = em_ask_mpiexec(request, error);
    int result = answer ? 0 : -1;
    json_object_put(answer);
    return result;
}
