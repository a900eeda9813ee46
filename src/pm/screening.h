/* How a proxy tells our library from a plaintext one. A rank learns no peer's address until PMI has
 * served it, so a library that is refused here has had nowhere to send. */
#ifndef EM_PM_SCREENING_H
#define EM_PM_SCREENING_H

#include <stdbool.h>

/* What is known of the program behind one PMI socket. It starts zeroed. */
typedef struct {
    bool greeted, admitted;
} em_screening;

typedef enum { EM_PMI_SERVE, EM_PMI_SKIP, EM_PMI_REFUSE } em_pmi_verdict;

/* Judges a PMI command, given without its newline. */
em_pmi_verdict em_screen_command(em_screening *screening, const char *command, bool is_init);

#endif
