/* A port's name, as anyone may have written it. One that is read is written and read back alike. */
#include <stdlib.h>
#include <string.h>

#include "../support/check.h"
#include "net/port/name.h"
#include "net/tcp/address.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size), written[EM_PORT_NAME_BYTES];
    em_port_name name, again;
    if (em_port_name_read(&name, text)) {
        CHECK(em_tcp_count_routes(&name.address) > 0);
        em_port_name_write(&name, written);
        CHECK(em_port_name_read(&again, written) && !memcmp(name.id, again.id, sizeof name.id));
        CHECK(again.address.size <= name.address.size);
        CHECK(!memcmp(name.address.bytes, again.address.bytes, EM_TCP_PORT_BYTES));
    }
    free(text);
    return 0;
}
