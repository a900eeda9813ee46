/* The proxy's --encryption argument. What is accepted survives being written and read again. */
#include "pm/ticket.h"

#include <string.h>

#include "../support/check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static em_ticket ticket, again;
    static char written[EM_TICKET_MAX_BYTES];
    char *text = strndup((const char *)data, size);
    if (em_ticket_parse(&ticket, text)) {
        em_ticket_format(&ticket, written);
        CHECK(em_ticket_parse(&again, written) && strcmp(ticket.value, again.value) == 0);
        CHECK(strcmp(ticket.job_id, again.job_id) == 0 && ticket.ranks == again.ranks);
        CHECK(ticket.timeout == again.timeout && ticket.trust == again.trust);
    }
    free(text);
    return 0;
}
