/* How a proxy tells our library from a plaintext one. */
#ifndef EM_PM_SCREENING_H
#define EM_PM_SCREENING_H

#include <stdbool.h>

/* What the proxy knows of the program behind one PMI socket. It starts zeroed. */
typedef struct {
    bool greeted, admitted;
    int starts; /* how many MPI programs this rank has run */
} em_screening;

typedef enum { EM_PMI_SERVE, EM_PMI_SKIP, EM_PMI_REFUSE } em_pmi_verdict;

/* Judges a PMI command, given without its newline. A rank learns no peer's address until PMI has
 * served it, so a plaintext library that is refused here has had nowhere to send. */
em_pmi_verdict em_proxy_screen(em_screening *screening, const char *command, bool is_init);

/* Lines for the user: that `rank` was refused, and that it failed without finalising MPI. */
char *em_proxy_refusal(int rank);
char *em_proxy_failure(int rank, int exit_code);

#endif
