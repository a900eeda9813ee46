#include "pm/screening.h"

#include <string.h>

#include "keys/handover.h"

em_pmi_verdict em_screen_command(em_screening *screening, const char *command, bool is_init)
{
    size_t length = strlen(EM_HANDOVER_GREETING) - 1;
    if (strncmp(command, EM_HANDOVER_GREETING, length) == 0 && command[length] == '\0') {
        screening->greeted = true;
        return EM_PMI_SKIP;
    }
    /* A greeting admits one program: a wrapper may start a plaintext one next. */
    if (is_init)
        *screening = (em_screening){.admitted = screening->greeted};
    return screening->admitted ? EM_PMI_SERVE : EM_PMI_REFUSE;
}
