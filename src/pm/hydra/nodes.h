/* Hydra's list of nodes, from our parsers. On bad input each function prints why and exits. */
#ifndef EM_PM_HYDRA_NODES_H
#define EM_PM_HYDRA_NODES_H

#include <stdbool.h>

#include "pm/input/hosts.h"

struct HYD_node;

struct HYD_node *em_nodes_from_file(const char *path);
struct HYD_node *em_nodes_from_list(const char *list);

/* Takes over `hosts`. */
struct HYD_node *em_nodes_from_hosts(em_hosts *hosts);

/* The result points into `node`. */
em_host em_node_as_host(const struct HYD_node *node);

/* The allocation of the scheduler that Hydra calls `scheduler`, or NULL if there is none. */
struct HYD_node *em_nodes_from_scheduler(const char *scheduler, bool needs_counts);

/* Checks that no node gets more than it may when `ranks` are dealt out. */
void em_nodes_check_room(const struct HYD_node *nodes, int ranks);

#endif
