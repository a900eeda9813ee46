/* A listening TCP socket, within the range of ports that the user allows. */
#ifndef EM_NET_TCP_LISTENER_H
#define EM_NET_TCP_LISTENER_H

#include "net/tcp/interfaces.h"

/* Returns a socket that does not block and fills `own`, or returns em_fail(). */
EM_MUST_CHECK int em_tcp_listen(const em_interfaces *interfaces, const em_wire_options *options,
                                em_address *own, em_error *error);

/* Returns em_fail() for the cause in errno. */
int em_tcp_fail_to_listen(const em_interfaces *interfaces, em_error *error);

#endif
