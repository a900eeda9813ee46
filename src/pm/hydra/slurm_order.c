#include "pm/hydra/slurm_order.h"

#include "hydra.h"
#include "pm/complain.h"

/* It needs hydra.h first. */
#include "bsci.h"

/* srun passes on every variable with this beginning, whatever its --export says. */
#define VARIABLE "SLURM_EMPICH_HOSTS"

void em_slurm_order_announce(const struct HYD_proxy *proxies, int count)
{
    unsetenv(VARIABLE);
    if (strcmp(HYDT_bsci_info.launcher, "slurm") != 0 || strcmp(HYDT_bsci_info.rmk, "slurm") == 0)
        return;
    char *names = NULL;
    size_t size;
    FILE *list = open_memstream(&names, &size);
    for (int i = 0; list && i < count; i++) {
        const char *name = proxies[i].node->hostname;
        for (int earlier = 0; earlier < i; earlier++)
            if (strcmp(name, proxies[earlier].node->hostname) == 0)
                em_give_up("host %s is listed in two places, and srun starts only one proxy on a "
                           "node. List it once with its count, or use '-launcher ssh'",
                           name);
        (void)fprintf(list, "%s,", name);
    }
    if (!list || fclose(list) != 0 || setenv(VARIABLE, names, true) != 0)
        em_give_up("mpiexec is out of memory");
    free(names);
}

static bool find(const char *names, const char *name, int *place)
{
    for (*place = 0; name && *names; ++*place) {
        size_t length = strcspn(names, ",");
        if (length == strlen(name) && strncmp(names, name, length) == 0)
            return true;
        names += length + (names[length] == ',');
    }
    return false;
}

/* srun takes a node's name in Slurm, or its host's name. */
bool em_slurm_order_find(int *proxy_id)
{
    char host[HOST_NAME_MAX + 1] = "";
    (void)gethostname(host, sizeof host - 1);
    const char *names = getenv(VARIABLE);
    bool is_found =
        names && (find(names, getenv("SLURMD_NODENAME"), proxy_id) || find(names, host, proxy_id));
    unsetenv(VARIABLE);
    return is_found;
}
