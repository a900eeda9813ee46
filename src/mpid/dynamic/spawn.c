/* The root opens a port and has mpiexec start a job, which connects to it in MPI_Init. */
#include "job/abort.h"
#include "job/agreement.h"
#include "keys/handover.h"
#include "mpid/dynamic/connect.h"
#include "mpid/dynamic/hooks.h"
#include "mpid/dynamic/launcher.h"
#include "mpid/dynamic/ports.h"

/* The arguments count only at the root. */
typedef struct {
    em_port_bridge bridge;
    int count;
    char **commands, ***arguments;
    const int *ranks;
    MPIR_Info **infos;
    char port[EM_PORT_NAME_BYTES];
} spawning;

static const char *find_key(MPIR_Info *info, const char *key)
{
    return info ? MPIR_Info_lookup(info, key) : NULL;
}

/* mpiexec has another working folder, and maybe another host. */
static void set_path(struct json_object *object, const char *name, const char *path)
{
    char here[PATH_MAX] = "", whole[2 * PATH_MAX];
    if (path[0] != '/' && !getcwd(here, sizeof here))
        strcpy(here, ".");
    snprintf(whole, sizeof whole, "%s%s%s", here, here[0] && path[0] ? "/" : "", path);
    em_set_text_field(object, name, whole);
}

/* The first of the folders in `path` that has the program here, or else the first of all, which the
 * spawned ranks' hosts may have. */
static struct json_object *find_command(const char *command, const char *path)
{
    if (!path || command[0] == '/')
        return json_object_new_string(command);
    char file[2 * PATH_MAX];
    for (const char *folder = path; *folder; folder += *folder == ':') {
        int length = (int)strcspn(folder, ":");
        snprintf(file, sizeof file, "%.*s/%s", length, folder, command);
        if (access(file, X_OK) == 0)
            return json_object_new_string(file);
        folder += length;
    }
    snprintf(file, sizeof file, "%.*s/%s", (int)strcspn(path, ":"), path, command);
    return json_object_new_string(file);
}

static void describe_program(struct json_object *program, const spawning *s, int index)
{
    MPIR_Info *info = s->infos ? s->infos[index] : NULL;
    struct json_object *words = em_add_array_field(program, "words");
    json_object_array_add(words, find_command(s->commands[index], find_key(info, "path")));
    for (char **word = s->arguments ? s->arguments[index] : NULL; word && *word; word++)
        json_object_array_add(words, json_object_new_string(*word));
    em_set_number_field(program, "ranks", s->ranks[index]);
    set_path(program, "wdir", find_key(info, "wdir") ?: "");
    em_set_text_field(program, "host", find_key(info, "host") ?: find_key(info, "hosts"));
    if (find_key(info, "hostfile"))
        set_path(program, "hostfile", find_key(info, "hostfile"));
}

/* The settings that must agree, and those that say whom to trust and where to listen, may have
 * come from -env, a wrapper or MPI_T, which children do not get. */
static struct json_object *list_variables(const char *port)
{
    char text[EM_SETTINGS_TEXT_BYTES];
    em_agreement_describe(text);
    struct json_object *variables = json_object_new_object(), *settings = json_tokener_parse(text);
    if (!variables || !settings)
        em_out_of_memory();
    json_object_object_foreach(settings, name, value)
    {
        (void)value;
        em_set_text_field(variables, name, getenv(name));
    }
    json_object_put(settings);
    em_set_text_field(variables, "MPIR_CVAR_ENCRYPT_ALLREDUCE", MPIR_CVAR_ENCRYPT_ALLREDUCE);
    em_set_text_field(variables, "MPIR_CVAR_ENCRYPT_ALGORITHMS", MPIR_CVAR_ENCRYPT_ALGORITHMS);
    static const char *const limits[] = {"MPIR_CVAR_ENCRYPT_IFACE", "MPIR_CVAR_PORT_RANGE"};
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
        em_set_text_field(variables, limits[i], getenv(limits[i]));
    static const char *const files[] = {"MPIR_CVAR_ENCRYPT_KEY_FILE", "MPIR_CVAR_ENCRYPT_ROSTER",
                                        "MPIR_CVAR_ENCRYPT_IDENTITY",
                                        "MPIR_CVAR_ENCRYPT_TUNING_FILE"};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        const char *path = getenv(files[i]);
        if (path && path[0] && path[0] != '~')
            set_path(variables, files[i], path);
        else
            em_set_text_field(variables, files[i], path);
    }
    em_set_text_field(variables, EM_PARENT_PORT_VARIABLE, port);
    return variables;
}

static int check_job(const em_patience *patience, em_error *error)
{
    struct json_object *request = em_new_request("check");
    em_set_number_field(request, "job", patience->subject);
    return em_tell_mpiexec(request, error);
}

static int start_job(em_bridge *base, em_error *error)
{
    spawning *s = (spawning *)base;
    if (em_ports_open(s->port, error))
        return -1;
    struct json_object *request = em_new_request("spawn");
    json_object_object_add(request, "variables", list_variables(s->port));
    struct json_object *programs = em_add_array_field(request, "programs");
    for (int i = 0; i < s->count; i++)
        describe_program(em_append_object(programs), s, i);
    struct json_object *answer = em_ask_mpiexec(request, error);
    if (!answer)
        return -1;
    s->bridge.port = s->port;
    s->bridge.patience =
        (em_patience){.check = check_job, .subject = em_number_field(answer, "job")};
    json_object_put(answer);
    return em_await_visitor(base, error);
}

int em_spawn(int count, char *commands[], char **arguments[], const int ranks[], MPIR_Info *infos[],
             int root, MPIR_Comm *comm, MPIR_Comm **children, int error_codes[])
{
    spawning s = {.bridge.base = {.open = start_job, .error_class = MPI_ERR_SPAWN},
                  .count = count,
                  .commands = commands,
                  .arguments = arguments,
                  .ranks = ranks,
                  .infos = infos};
    int64_t total = 0;
    for (int i = 0; comm->rank == root && i < count; i++)
        total += ranks[i];
    em_note_relatives();
    int mpi_errno = MPIR_Bcast_allcomm_auto(&total, 1, MPI_INT64_T, root, comm, EM_ERROR_FLAG_NONE);
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = em_introduce_at_port(comm, root, &s.bridge, children);
    em_ports_close(s.port);
    for (int64_t i = 0; error_codes != MPI_ERRCODES_IGNORE && i < total; i++)
        error_codes[i] = mpi_errno == MPI_SUCCESS ? MPI_SUCCESS : MPI_ERR_SPAWN;
    return mpi_errno;
}

void em_meet_parent(void)
{
    static bool has_met;
    em_port_bridge bridge = {.base = {.open = em_visit_port, .error_class = MPI_ERR_PORT},
                             .port = em_handover_parent_port()};
    if (has_met || !bridge.port)
        return;
    has_met = true;
    em_note_relatives();
    int mpi_errno =
        em_introduce_at_port(MPIR_Process.comm_world, 0, &bridge, &MPIR_Process.comm_parent);
    if (mpi_errno != MPI_SUCCESS) {
        char text[MPI_MAX_ERROR_STRING];
        MPIR_Err_get_string(mpi_errno, text, sizeof text, NULL);
        em_abort("rank %d of a spawned job cannot reach its parent: %s", MPIR_Process.rank, text);
    }
    MPL_strncpy(MPIR_Process.comm_parent->name, "MPI_COMM_PARENT", MPI_MAX_OBJECT_NAME);
}
