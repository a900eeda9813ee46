#include "pm/hydra/placement.h"

#include "base/text_file.h"
#include "hydra_server.h"
#include "pm/fields.h"
#include "pm/hydra/nodes.h"
#include "pm/input/arguments.h"
#include "pm/input/host_file.h"

static int place_on_own_hosts(em_placement *placement, int ranks, em_error *error)
{
    size_t nodes = 1;
    for (const struct HYD_node *node = HYD_server_info.node_list; node; node = node->next)
        nodes = MPL_MAX(nodes, (size_t)node->node_id + 1);
    if (!placement->taken)
        placement->taken = calloc(nodes, sizeof(int));
    int *map = NULL, *shares = calloc(nodes, sizeof *shares), result = 0;
    if (!placement->taken || !shares ||
        HYDU_gen_rankmap(ranks, HYD_server_info.node_list, &map) != HYD_SUCCESS) {
        free(shares);
        return em_fail(error, "mpiexec is out of memory");
    }
    for (int rank = 0; rank < ranks; rank++)
        shares[map[rank]]++;
    for (struct HYD_node *node = HYD_server_info.node_list; node && !result; node = node->next) {
        em_host host = em_node_as_host(node);
        host.slots = shares[node->node_id];
        node->active_processes += host.slots;
        placement->taken[node->node_id] += host.slots;
        result = em_hosts_add(&placement->hosts, &host, error);
    }
    MPL_free(map);
    free(shares);
    return result;
}

static int read_named_hosts(em_hosts *hosts, const struct json_object *program, em_error *error)
{
    const char *list = em_text_field(program, "host"), *file = em_text_field(program, "hostfile");
    em_error cause = {"it gives no host a slot. List at least one"};
    char *text = list ? NULL : em_text_file_read(file, &cause);
    bool failed = list ? em_host_list_parse(hosts, list, &cause)
                       : !text || em_host_file_parse(hosts, text, &cause);
    free(text);
    if (!failed && hosts->count > 0)
        return 0;
    return em_fail(error, "%s '%.80s': %s", list ? "host list" : "host file", list ? list : file,
                   cause.text);
}

static int place_on_named_hosts(em_placement *placement, const struct json_object *program,
                                int ranks, em_error *error)
{
    em_hosts named = {0};
    int result = read_named_hosts(&named, program, error);
    int rounds = ranks / MPL_MAX(named.slots, 1), rest = ranks - rounds * named.slots;
    for (size_t i = 0; i < named.count && !result; i++) {
        em_host host = named.entries[i];
        int in_last_round = MPL_MIN(rest, host.slots);
        rest -= in_last_round;
        host.slots = rounds * host.slots + in_last_round;
        result = em_hosts_add(&placement->hosts, &host, error);
    }
    em_hosts_free(&named);
    return result;
}

static bool names_hosts(const struct json_object *program)
{
    return em_text_field(program, "host") || em_text_field(program, "hostfile");
}

/* Programs in a row that name no hosts are placed as one, so that no host is listed twice. */
int em_placement_make(em_placement *placement, struct json_object *programs, em_error *error)
{
    size_t count = json_object_array_length(programs);
    int64_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += em_number_field(json_object_array_get_idx(programs, i), "ranks");
    if (total < 1 || total > EM_MAX_RANKS)
        return em_fail(error, "a spawned job has from 1 to %d ranks. Check maxprocs.",
                       EM_MAX_RANKS);
    int unplaced = 0;
    for (size_t i = 0; i < count; i++) {
        const struct json_object *program = json_object_array_get_idx(programs, i);
        int ranks = em_number_field(program, "ranks");
        if (!names_hosts(program)) {
            unplaced += ranks;
            continue;
        }
        if ((unplaced > 0 && place_on_own_hosts(placement, unplaced, error)) ||
            place_on_named_hosts(placement, program, ranks, error))
            return -1;
        unplaced = 0;
    }
    return unplaced > 0 ? place_on_own_hosts(placement, unplaced, error) : 0;
}

void em_placement_release(em_placement *placement)
{
    for (struct HYD_node *node = HYD_server_info.node_list; placement->taken && node;
         node = node->next)
        node->active_processes -= placement->taken[node->node_id];
    free(placement->taken);
    em_hosts_free(&placement->hosts);
}
