#include "tools/library.h"

#include <stdio.h>
#include <stdlib.h>

#include "tools/cli.h"

void em_require_our_library(const char *command)
{
    if (MPIX_Query_encryption_support)
        return;
    fprintf(stderr,
            "empich %s: a job would not be encrypted here, because a plaintext libmpi comes first "
            "in the library path. Put Encrypted MPICH's lib folder first in LD_LIBRARY_PATH.\n",
            command);
    exit(EM_EXIT_FAILED);
}
