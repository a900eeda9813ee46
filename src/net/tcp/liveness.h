/* Telling a TCP peer that is gone from one that is only quiet or slow to read. */
#ifndef EM_NET_TCP_LIVENESS_H
#define EM_NET_TCP_LIVENESS_H

#include <stdbool.h>

/* Makes an idle socket fail with ETIMEDOUT once its peer's host has been silent for about `timeout`
 * seconds, and turns off Nagle's delay. */
void em_socket_watch(int fd, int timeout);

/* The same question for a socket with data under way, which keepalive does not cover. Ask about
 * once a second. */
bool em_socket_is_dead(int fd, int timeout);

#endif
