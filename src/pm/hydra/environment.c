#include "pm/hydra/environment.h"

#include "hydra.h"

/* It needs hydra.h first. */
#include "bsci.h"

bool em_node_has_own_value(const char *assignment)
{
    static const char *const beginnings[] = {"SLURM_",
                                             "SLURMD_",
                                             "CUDA_VISIBLE_DEVICES=",
                                             "ROCR_VISIBLE_DEVICES=",
                                             "GPU_DEVICE_ORDINAL=",
                                             "ZE_AFFINITY_MASK=",
                                             "TMPDIR="};
    if (strcmp(HYDT_bsci_info.launcher, "slurm") != 0)
        return false;
    for (size_t i = 0; i < sizeof beginnings / sizeof *beginnings; i++) {
        if (strncmp(assignment, beginnings[i], strlen(beginnings[i])) == 0) {
            char name[256];
            (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(assignment, "="), assignment);
            return getenv(name) != NULL;
        }
    }
    return false;
}
