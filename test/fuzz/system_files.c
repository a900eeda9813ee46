/* The input is read as slurm.conf and as a table of mounts. Nothing is found that it lacks. */
#include <stdint.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "../support/check.h"
#include "keys/file_system.h"
#include "keys/slurm_config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = size > 0 ? fmemopen((void *)data, size, "r") : NULL;
    if (!file)
        return 0;
    em_slurm_config config;
    em_slurm_config_parse(&config, file);
    CHECK(memmem(data, size, config.munge_socket, strlen(config.munge_socket)));
    rewind(file);
    char type[EM_FILE_SYSTEM_NAME_BYTES] = "";
    CHECK(!em_mount_is_encrypted(file, makedev(0, 7), type) ||
          (*type && memmem(data, size, "0:7", 3)));
    CHECK(fclose(file) == 0);
    return 0;
}
