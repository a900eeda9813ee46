/* A rank's host name and tcp address, as a forged PMI could give them. Nothing connects. */
#include "net/location.h"

#include <ctype.h>

#include "../support/check.h"
#include "base/bytes.h"
#include "net/tcp/address.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static em_interfaces own;
    em_error error;
    if (!own.ips)
        CHECK(em_interfaces_find(&own, &(em_wire_options){"", .single_host = true}, &error) == 0);

    em_location location;
    em_location_read(&location, (const char *)data, size);
    CHECK(memchr(location.host, '\0', sizeof location.host));
    for (const char *letter = location.host; *letter; letter++)
        CHECK(isgraph((unsigned char)*letter));

    em_address address = location.address;
    CHECK(address.size <= em_min_size(size, EM_ADDRESS_MAX_BYTES));
    int routes = em_tcp_count_routes(&address);
    CHECK(routes == 0 || address.size == 2 + 16 * (size_t)routes);
    for (int route = 0; route < routes; route++) {
        em_socket_address target = em_tcp_route(&own, &address, route);
        CHECK(ntohs(target.v4.sin_port) == em_load_le(data + size - address.size, 2));
        CHECK(target.any.sa_family == AF_INET ? memmem(data, size, &target.v4.sin_addr, 4)
                                              : memmem(data, size, &target.v6.sin6_addr, 16));
    }
    return 0;
}
