/* Which proxy runs on which node when srun starts them on hosts that the user has listed.
 *
 * Hydra numbers the proxies by the list, but srun numbers the nodes in Slurm's own order. So the
 * list goes to the proxies in a variable, and each looks itself up. */
#ifndef EM_PM_HYDRA_SLURM_ORDER_H
#define EM_PM_HYDRA_SLURM_ORDER_H

#include <stdbool.h>

struct HYD_proxy;

/* In mpiexec, before any launcher starts. It exits if srun cannot place these proxies. */
void em_slurm_order_announce(const struct HYD_proxy *proxies, int count);

/* In a proxy. Returns false if Slurm's order holds. */
bool em_slurm_order_find(int *proxy_id);

#endif
