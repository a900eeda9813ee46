/* A tcp wire's address, as a forged PMI could give it. It is only parsed: nothing connects. */
#include "net/tcp_address.h"

#include "../unit/check.h"
#include "net/bytes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool started;
    em_error error;
    if (!started)
        CHECK(em_tcp_find_interfaces(&(em_wire_options){"", .single_host = true}, &error) == 0);
    started = true;

    em_address address = {.size = em_min_size(size, EM_ADDRESS_MAX_BYTES)};
    memcpy(address.bytes, data, address.size);
    int routes = em_tcp_count_routes(&address);
    CHECK(routes == 0 || address.size == 2 + 16 * (size_t)routes);
    for (int route = 0; route < routes; route++) {
        em_socket_address target = em_tcp_route(&address, route);
        CHECK(ntohs(target.v4.sin_port) == em_load_le(data, 2));
        CHECK(target.any.sa_family == AF_INET ? memmem(data, size, &target.v4.sin_addr, 4)
                                              : memmem(data, size, &target.v6.sin6_addr, 16));
    }
    return 0;
}
