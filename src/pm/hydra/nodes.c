#include "pm/hydra/nodes.h"

#include "base/text_file.h"
#include "hydra.h"
#include "pm/complain.h"
#include "pm/input/allocation.h"
#include "pm/input/arguments.h"
#include "pm/input/host_file.h"

#define MAX_RANKS_PER_HOST 16384

typedef int host_parser(em_hosts *hosts, const char *text, em_error *error);

/* Hydra frees it as its own. */
typedef struct {
    struct HYD_node hydra;
    int max_slots;
} limited_node;

static bool nodes_have_limits; /* false for the list that Hydra makes of this host alone */

static struct HYD_node *make_node(const em_host *host, int id)
{
    struct HYD_node *plain = NULL;
    limited_node *node = NULL;
    if (HYDU_alloc_node(&plain) != HYD_SUCCESS ||
        !(node = MPL_realloc(plain, sizeof *node, MPL_MEM_OTHER)))
        em_give_up("mpiexec is out of memory");
    node->hydra.hostname = MPL_strdup(host->name);
    node->hydra.user = host->user ? MPL_strdup(host->user) : NULL;
    node->hydra.local_binding = host->binding ? MPL_strdup(host->binding) : NULL;
    node->hydra.core_count = host->slots;
    node->hydra.node_id = id;
    node->max_slots = host->max_slots;
    return &node->hydra;
}

struct HYD_node *em_nodes_from_hosts(em_hosts *hosts)
{
    struct HYD_node *first = NULL, **last = &first;
    for (size_t i = 0; i < hosts->count; i++, last = &(*last)->next)
        *last = make_node(&hosts->entries[i], (int)i);
    em_hosts_free(hosts);
    nodes_have_limits = true;
    return first;
}

em_host em_node_as_host(const struct HYD_node *node)
{
    return (em_host){node->hostname, node->user, node->local_binding, node->core_count,
                     nodes_have_limits ? ((const limited_node *)node)->max_slots : 0};
}

/* Takes over `hosts`. `problem` is NULL if they parsed. `source` and `value` name the input. */
static struct HYD_node *make_nodes(em_hosts *hosts, const em_error *problem, const char *source,
                                   const char *value)
{
    if (problem || hosts->count == 0)
        em_give_up("%s '%.900s': %s", source, value,
                   problem ? problem->text : "it gives no host a slot. List at least one");
    return em_nodes_from_hosts(hosts);
}

static struct HYD_node *from_text(host_parser *parse, const char *source, const char *text)
{
    em_hosts hosts = {0};
    em_error error;
    return make_nodes(&hosts, parse(&hosts, text, &error) ? &error : NULL, source, text);
}

static struct HYD_node *from_file(host_parser *parse, const char *source, const char *path)
{
    em_hosts hosts = {0};
    em_error error;
    char *text = em_text_file_read(path, &error);
    bool failed = !text || parse(&hosts, text, &error);
    free(text);
    return make_nodes(&hosts, failed ? &error : NULL, source, path);
}

struct HYD_node *em_nodes_from_file(const char *path)
{
    return from_file(em_host_file_parse, "host file", path);
}

struct HYD_node *em_nodes_from_list(const char *list)
{
    return from_text(em_host_list_parse, "host list", list);
}

static struct HYD_node *from_slurm(bool needs_counts)
{
    const char *variable = getenv("SLURM_NODELIST") ? "SLURM_NODELIST" : "SLURM_JOB_NODELIST";
    const char *names = getenv(variable);
    const char *counts = needs_counts ? getenv("SLURM_TASKS_PER_NODE") : NULL;
    if (!names)
        return NULL;
    em_hosts hosts = {0};
    em_error error;
    bool failed = em_slurm_hosts_parse(&hosts, names, counts, &error);
    return make_nodes(&hosts, failed ? &error : NULL, variable, names);
}

struct HYD_node *em_nodes_from_scheduler(const char *scheduler, bool needs_counts)
{
    static const struct {
        const char *scheduler, *variable;
        struct HYD_node *(*read)(host_parser *parse, const char *source, const char *value);
        host_parser *parse;
    } sources[] = {
        {"pbs", "PBS_NODEFILE", from_file, em_host_file_parse},
        {"cobalt", "COBALT_NODEFILE", from_file, em_host_file_parse},
        {"ll", "LOADL_HOSTFILE", from_file, em_host_file_parse},
        {"sge", "PE_HOSTFILE", from_file, em_sge_hosts_parse},
        {"lsf", "LSB_MCPU_HOSTS", from_text, em_lsf_hosts_parse},
    };
    if (strcmp(scheduler, "slurm") == 0)
        return from_slurm(needs_counts);
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++) {
        if (strcmp(scheduler, sources[i].scheduler) != 0)
            continue;
        const char *value = getenv(sources[i].variable);
        if (!value)
            em_give_up("%s is not set, so the '%s' scheduler's hosts are unknown. Run mpiexec in "
                       "an allocation, or give it -hosts",
                       sources[i].variable, scheduler);
        return sources[i].read(sources[i].parse, sources[i].variable, value);
    }
    return NULL;
}

void em_nodes_check_room(const struct HYD_node *nodes, int ranks)
{
    int64_t slots = 0;
    for (const struct HYD_node *node = nodes; node; node = node->next)
        slots += node->core_count;
    if (ranks < 1 || ranks > EM_MAX_RANKS || slots < 1 || slots > EM_MAX_TOTAL_SLOTS)
        em_give_up("a job has at most %d ranks and %d slots. Check -n, -ppn and the hosts' counts",
                   EM_MAX_RANKS, EM_MAX_TOTAL_SLOTS);

    int rounds = ranks / (int)slots, rest = ranks % (int)slots;
    for (const struct HYD_node *node = nodes; node; node = node->next) {
        int in_last_round = MPL_MIN(rest, node->core_count);
        int share = rounds * node->core_count + in_last_round;
        int max_slots = em_node_as_host(node).max_slots;
        rest -= in_last_round;
        if (max_slots > 0 && share > max_slots)
            em_give_up("host %s would get %d ranks, but has max_slots=%d. Lower -n or add hosts",
                       node->hostname, share, max_slots);
        if (share > MAX_RANKS_PER_HOST)
            em_give_up("host %s would get %d ranks, and the limit is %d. Lower -n or add hosts",
                       node->hostname, share, MAX_RANKS_PER_HOST);
    }
}
