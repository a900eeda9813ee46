#include "link/guard.h"

#include <dlfcn.h>
#include <errno.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void MPIX_this_program_needs_encrypted_MPICH(void)
{
    /* Every MPI defines this function, and unlike MPI_Init, profiling tools leave it alone. */
    int (*get_version)(char *, int *) = dlsym(RTLD_DEFAULT, "PMPI_Get_library_version");
    char version[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    if (!get_version)
        return;
    get_version(version, &length);
    if (strstr(version, "Encrypted MPICH"))
        return;
    Dl_info other = {.dli_fname = "another library"};
    dladdr(get_version, &other);
    fprintf(stderr,
            "Encrypted MPICH: %s was built to run encrypted, but the plaintext MPI in %s would "
            "take its calls. Remove that from LD_PRELOAD or from the program's libraries.\n",
            program_invocation_name, other.dli_fname);
    _exit(1);
}
