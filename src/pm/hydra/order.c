#include "pm/hydra/order.h"

#include <dirent.h>
#include <sys/prctl.h>

#include "hydra_server.h"
#include "keys/handover.h"
#include "mpiexec.h"
#include "pm/complain.h"
#include "pm/fields.h"
#include "pm/hydra/nodes.h"
#include "pm/mpiexec.h"
#include "pm/request.h"

#define GLOBAL HYD_server_info.user_global
#define COUNT(array) (sizeof(array) / sizeof *(array))

/* The options that a spawned job inherits. */
static const struct {
    const char *name;
    char **text;
    bool is_file; /* which would be overwritten, so the job's number is added to its name */
} texts[] = {{"rmk", &GLOBAL.rmk, false},
             {"launcher", &GLOBAL.launcher, false},
             {"launcher-exec", &GLOBAL.launcher_exec, false},
             {"topolib", &GLOBAL.topolib, false},
             {"bind-to", &GLOBAL.binding, false},
             {"map-by", &GLOBAL.mapping, false},
             {"membind", &GLOBAL.membind, false},
             {"iface", &GLOBAL.iface, false},
             {"memory-alloc-kinds", &GLOBAL.memory_alloc_kinds, false},
             {"genvlist", &GLOBAL.global_env.prop, false},
             {"localhost", &HYD_server_info.localhost, false},
             {"prepend-pattern", &HYD_ui_mpich_info.prepend_pattern, false},
             {"outfile-pattern", &HYD_ui_mpich_info.outfile_pattern, true},
             {"errfile-pattern", &HYD_ui_mpich_info.errfile_pattern, true}};

static const struct {
    const char *name;
    int *number;
} numbers[] = {{"enable-x", &GLOBAL.enablex},
               {"verbose", &GLOBAL.debug},
               {"usize", &GLOBAL.usize},
               {"auto-cleanup", &GLOBAL.auto_cleanup},
               {"gpus-per-proc", &GLOBAL.gpus_per_proc},
               {"gpu-subdevs-per-proc", &GLOBAL.gpu_subdevs_per_proc}};

static em_role role;
static char **first_environment;

em_role em_order_role(void)
{
    return role;
}

char **em_order_environment(void)
{
    return first_environment;
}

static void add_options(struct json_object *order, int job)
{
    for (size_t i = 0; i < COUNT(texts); i++) {
        const char *text = *texts[i].text;
        char numbered[PATH_MAX];
        if (text && texts[i].is_file && strncmp(text, "/dev/", strlen("/dev/")) != 0) {
            (void)snprintf(numbered, sizeof numbered, "%s.%d", text, job);
            text = numbered;
        }
        em_set_text_field(order, texts[i].name, text);
    }
    for (size_t i = 0; i < COUNT(numbers); i++)
        em_set_number_field(order, numbers[i].name, *numbers[i].number);
    struct json_object *variables = json_object_object_get(order, "variables");
    for (const struct HYD_env *env = GLOBAL.global_env.user; env; env = env->next) {
        if (!em_text_field(variables, env->env_name))
            em_set_text_field(variables, env->env_name, env->env_value);
    }
}

void em_order_complete(struct json_object *request, const em_hosts *hosts, int job)
{
    add_options(request, job);
    em_set_number_field(request, "job", job);
    em_set_number_field(request, "first", getpid());
    struct json_object *entries = em_add_array_field(request, "hosts");
    for (const em_host *host = hosts->entries; host < hosts->entries + hosts->count; host++) {
        struct json_object *entry = em_append_object(entries);
        em_set_text_field(entry, "name", host->name);
        em_set_text_field(entry, "user", host->user);
        em_set_text_field(entry, "binding", host->binding);
        em_set_number_field(entry, "slots", host->slots);
        em_set_number_field(entry, "max_slots", host->max_slots);
    }
}

static void require(HYD_status status)
{
    if (status != HYD_SUCCESS)
        em_give_up("mpiexec is out of memory");
}

static void take_options(const struct json_object *order)
{
    for (size_t i = 0; i < COUNT(texts); i++) {
        const char *text = em_text_field(order, texts[i].name);
        *texts[i].text = text ? MPL_strdup(text) : NULL;
    }
    for (size_t i = 0; i < COUNT(numbers); i++)
        *numbers[i].number = em_number_field(order, numbers[i].name);
    json_object_object_foreach(json_object_object_get(order, "variables"), name, value) require(
        HYDU_append_env_to_list(name, json_object_get_string(value), &GLOBAL.global_env.user));
}

static void take_hosts(const struct json_object *entries)
{
    em_hosts hosts = {0};
    for (size_t i = 0; i < json_object_array_length(entries); i++) {
        const struct json_object *entry = json_object_array_get_idx(entries, i);
        em_error error;
        em_host host = {(char *)em_text_field(entry, "name"), (char *)em_text_field(entry, "user"),
                        (char *)em_text_field(entry, "binding"), em_number_field(entry, "slots"),
                        em_number_field(entry, "max_slots")};
        if (em_hosts_add(&hosts, &host, &error))
            em_give_up("%s", error.text);
    }
    HYD_server_info.node_list = em_nodes_from_hosts(&hosts);
}

static void take_programs(const struct json_object *programs)
{
    struct HYD_exec **next = &HYD_uii_mpx_exec_list;
    for (size_t i = 0; i < json_object_array_length(programs); i++) {
        const struct json_object *program = json_object_array_get_idx(programs, i);
        if (em_number_field(program, "ranks") == 0)
            continue;
        require(HYDU_alloc_exec(next));
        struct HYD_exec *exec = *next;
        exec->appnum = (int)i;
        exec->proc_count = em_number_field(program, "ranks");
        exec->wdir = MPL_strdup(em_text_field(program, "wdir"));
        const struct json_object *words = json_object_object_get(program, "words");
        for (size_t j = 0; j < json_object_array_length(words); j++)
            require(HYDU_exec_add_arg(exec,
                                      json_object_get_string(json_object_array_get_idx(words, j))));
        next = &exec->next;
    }
}

/* The first mpiexec passes signals on, so the terminal must not send them here too. */
static void take_order(void)
{
    (void)setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    char *text = em_frame_receive(EM_FAMILY_SOCKET);
    struct json_object *order = text ? json_tokener_parse(text) : NULL;
    if (!order || getppid() != em_number_field(order, "first"))
        em_give_up("mpiexec ended before a job that it had spawned could start");
    em_complain_for_spawned_job(em_number_field(order, "job"));
    /* Slurm would hold the proxies' step back until the steps before it have ended. */
    if (getenv("SLURM_JOB_ID"))
        setenv("SLURM_OVERLAP", "1", false);
    take_options(order);
    take_hosts(json_object_object_get(order, "hosts"));
    take_programs(json_object_object_get(order, "programs"));
    json_object_put(order);
    free(text);
}

/* Whoever waits for the end of a pipe or socket of the rank's would wait for this process too. */
static void close_inherited_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd > EM_FAMILY_SOCKET && fd != dirfd(folder))
            close(fd);
    }
    if (folder)
        closedir(folder);
    (void)HYDU_sock_cloexec(EM_FAMILY_SOCKET);
    /* The rank may have closed its output, whose numbers Hydra's pipes must not get. */
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            (void)open("/dev/null", O_WRONLY);
    }
}

/* This process may outlive the rank, and is not to be a child that the program could wait for. */
static void leave_rank(void)
{
    pid_t pid = fork();
    if (pid < 0)
        em_give_up("mpiexec cannot fork: %s. Raise 'ulimit -u'", strerror(errno));
    if (pid > 0)
        _exit(EXIT_SUCCESS);
}

/* A scheduler's launcher later gets a smaller one, in place. */
static void keep_environment(void)
{
    size_t count = 0;
    while (environ[count])
        count++;
    if (!(first_environment = calloc(count + 1, sizeof *environ)))
        em_give_up("mpiexec is out of memory");
    memcpy(first_environment, environ, count * sizeof *environ);
}

bool em_order_take(char ***words)
{
    static char option[] = "-n"; /* Hydra writes to it */
    static char *one_rank[] = {option, "1", "the-rank-that-is-served", NULL};
    const char *first = **words ? **words : "";
    role = strcmp(first, EM_SPAWNED_OPTION) == 0   ? EM_RUNS_SPAWNED_JOB
           : strcmp(first, EM_SERVING_OPTION) == 0 ? EM_SERVES_A_RANK
                                                   : EM_RUNS_FIRST_JOB;
    unsetenv(EM_PARENT_PORT_VARIABLE);
    keep_environment();
    if (role == EM_RUNS_FIRST_JOB)
        return false;
    close_inherited_descriptors();
    if (role == EM_SERVES_A_RANK) {
        leave_rank();
        *words = one_rank;
    }
    em_mpiexec_receive_secret(EM_FAMILY_SOCKET);
    if (role == EM_RUNS_SPAWNED_JOB)
        take_order();
    return role == EM_RUNS_SPAWNED_JOB;
}
