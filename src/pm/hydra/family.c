#include "pm/hydra/family.h"

#include <sys/queue.h>

#include "demux.h"
#include "hydra_server.h"
#include "pm/complain.h"
#include "pm/fields.h"
#include "pm/hydra/order.h"
#include "pm/hydra/placement.h"
#include "pm/mpiexec.h"
#include "pm/request.h"

typedef struct spawned_job {
    int number;
    pid_t mpiexec;
    em_placement placement;
    LIST_ENTRY(spawned_job) all;
} spawned_job;

static LIST_HEAD(, spawned_job) jobs;
static int served_sockets;
static struct json_object *names; /* ports by service */

static HYD_status take_request(int socket, HYD_event_t events, void *unused)
{
    (void)events, (void)unused;
    char *request = em_frame_receive(socket), *answer = request ? em_family_answer(request) : NULL;
    bool is_open = answer && em_frame_send(socket, answer);
    free(answer);
    free(request);
    if (is_open)
        return HYD_SUCCESS;
    served_sockets--;
    HYD_status status = HYDT_dmx_deregister_fd(socket);
    close(socket);
    return status;
}

void em_family_serve(int socket)
{
    if (HYDT_dmx_register_fd(1, &socket, HYD_POLLIN, NULL, take_request) != HYD_SUCCESS)
        em_give_up("mpiexec is out of memory");
    served_sockets++;
}

bool em_family_is_alive(void)
{
    return served_sockets > 0 || !LIST_EMPTY(&jobs);
}

static void free_job(spawned_job *job)
{
    em_placement_release(&job->placement);
    free(job);
}

bool em_family_note_exit(pid_t pid)
{
    spawned_job *job;
    LIST_FOREACH(job, &jobs, all)
    {
        if (job->mpiexec == pid) {
            LIST_REMOVE(job, all);
            free_job(job);
            return true;
        }
    }
    return false;
}

void em_family_signal(int number)
{
    const spawned_job *job;
    LIST_FOREACH(job, &jobs, all)
    kill(job->mpiexec, number);
}

/* Its name tells it where the proxies are, and need not be the file's own. */
static int start_mpiexec(spawned_job *job, struct json_object *request, em_error *error)
{
    char path[PATH_MAX] = "", name[PATH_MAX];
    (void)!readlink("/proc/self/exe", path, sizeof path - 1);
    (void)snprintf(name, sizeof name, "%smpiexec", HYD_server_info.base_path);
    int socket = em_start_mpiexec(path, name, EM_SPAWNED_OPTION, em_order_environment(),
                                  &job->mpiexec, error);
    if (socket < 0)
        return -1;
    em_order_complete(request, &job->placement.hosts, job->number);
    em_mpiexec_send_secret(socket);
    /* If it has died already, the rank that asks after it will hear so. */
    (void)em_frame_send(socket, em_json_text(request));
    em_family_serve(socket);
    return 0;
}

static int spawn(struct json_object *request, struct json_object *answer, em_error *error)
{
    static int last_number;
    spawned_job *job = calloc(1, sizeof *job);
    if (!job)
        return em_fail(error, "mpiexec is out of memory");
    job->number = ++last_number;
    if (em_placement_make(&job->placement, json_object_object_get(request, "programs"), error) ||
        start_mpiexec(job, request, error)) {
        free_job(job);
        return -1;
    }
    LIST_INSERT_HEAD(&jobs, job, all);
    em_set_number_field(answer, "job", job->number);
    return 0;
}

static int check(struct json_object *request, struct json_object *answer, em_error *error)
{
    (void)answer;
    const spawned_job *job;
    LIST_FOREACH(job, &jobs, all)
    {
        if (job->number == em_number_field(request, "job"))
            return 0;
    }
    return em_fail(error,
                   "the spawned job ended before all its ranks had started MPI. Look for its "
                   "own error, and check the program's path, the hosts and the folder.");
}

static int publish(struct json_object *request, struct json_object *answer, em_error *error)
{
    (void)answer;
    const char *service = em_text_field(request, "service");
    if (em_text_field(names, service))
        return em_fail(error, "the name '%.100s' is published already. Unpublish it first.",
                       service);
    if (!names)
        names = json_object_new_object();
    em_set_text_field(names, service, em_text_field(request, "port"));
    return 0;
}

static int look_up(struct json_object *request, struct json_object *answer, em_error *error)
{
    const char *service = em_text_field(request, "service"), *port = em_text_field(names, service);
    em_set_text_field(answer, "port", port);
    return port ? 0
                : em_fail(error,
                          "the name '%.60s' is not published under this mpiexec. Jobs that are "
                          "started apart must set MPIR_CVAR_NAMESERV_FILE_PUBDIR to one folder.",
                          service);
}

static int unpublish(struct json_object *request, struct json_object *answer, em_error *error)
{
    if (look_up(request, answer, error))
        return -1;
    json_object_object_del(names, em_text_field(request, "service"));
    return 0;
}

static int obey(struct json_object *request, struct json_object *answer, em_error *error)
{
    static const struct {
        const char *name;
        int (*run)(struct json_object *request, struct json_object *answer, em_error *error);
    } actions[] = {{"spawn", spawn},
                   {"check", check},
                   {"publish", publish},
                   {"lookup", look_up},
                   {"unpublish", unpublish}};
    const char *name = em_text_field(request, "do");
    for (size_t i = 0; name && i < sizeof actions / sizeof *actions; i++) {
        if (strcmp(name, actions[i].name) == 0)
            return actions[i].run(request, answer, error);
    }
    return em_fail(error, "mpiexec does not know this request. Use the library's own mpiexec.");
}

static char *answer_here(const char *text)
{
    struct json_object *request = json_tokener_parse(text), *answer = json_object_new_object();
    em_error error;
    if (obey(request, answer, &error))
        em_set_text_field(answer, "error", error.text);
    char *result = strdup(em_json_text(answer));
    json_object_put(answer);
    json_object_put(request);
    return result;
}

char *em_family_answer(const char *request)
{
    char *answer = em_order_role() == EM_RUNS_SPAWNED_JOB ? em_frame_swap(EM_FAMILY_SOCKET, request)
                                                          : answer_here(request);
    if (!answer)
        em_give_up("mpiexec is out of memory, or the mpiexec that started it has ended");
    return answer;
}
