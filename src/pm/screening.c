#include "pm/screening.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "keys/handover.h"

static const char *host_name(void)
{
    static char name[HOST_NAME_MAX + 1];
    (void)gethostname(name, sizeof name - 1);
    return name;
}

em_pmi_verdict em_proxy_screen(em_screening *screening, const char *command, bool is_init)
{
    size_t length = strlen(EM_HANDOVER_GREETING) - 1;
    if (strncmp(command, EM_HANDOVER_GREETING, length) == 0 && command[length] == '\0') {
        screening->greeted = true;
        return EM_PMI_SKIP;
    }
    /* A greeting admits one program: a wrapper may start a plaintext one next. */
    if (is_init)
        *screening =
            (em_screening){.admitted = screening->greeted, .starts = screening->starts + 1};
    return screening->admitted ? EM_PMI_SERVE : EM_PMI_REFUSE;
}

char *em_proxy_refusal(int rank)
{
    static char text[512];
    (void)snprintf(text, sizeof text,
                   "Encrypted MPICH: rank %d on host %s has loaded a plaintext MPI library, so the "
                   "job is stopped before it sends any data. Relink the program with this mpicc, "
                   "or put Encrypted MPICH's lib folder first in LD_LIBRARY_PATH. 'empich info "
                   "PROGRAM' shows which library a program loads\n",
                   rank, host_name());
    return text;
}

char *em_proxy_failure(int rank, int exit_code)
{
    static char text[256];
    (void)snprintf(text, sizeof text,
                   "Encrypted MPICH: rank %d on host %s exited with status %d before MPI_Finalize, "
                   "which ends the job\n",
                   rank, host_name(), exit_code);
    return text;
}
