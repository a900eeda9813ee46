/* The TCP sockets under the control connection, for IPv4 and IPv6 alike. */
#ifndef EM_PM_CONTROL_SOCKET_H
#define EM_PM_CONTROL_SOCKET_H

#include <stdint.h>

/* Where one of these fails, it prints why and exits. */

/* Listens on every address, with the longest queue that the system allows. `range` is "LOW:HIGH",
 * or NULL for any port. */
int em_control_listen(const char *range, uint16_t *port);

/* Tries all of `host`'s addresses at once, and again every second until `timeout` seconds have
 * passed. A suspension counts as a second. */
int em_control_connect(const char *host, uint16_t port, int timeout);

/* The IPv4 address of `interface`, or else an IPv6 one that other hosts can use. Free it. */
char *em_interface_address(const char *interface);

#endif
