/* What dialling and the door share: roster addresses, and a greeting's short messages. */
#ifndef EM_NET_PARTY_SOCKET_H
#define EM_NET_PARTY_SOCKET_H

#include <netdb.h>

#include "keys/roster.h"

/* As getaddrinfo, with its `flags`. */
int em_party_resolve(const em_party *party, int flags, struct addrinfo **addresses);

/* A nonblocking TCP socket, or -1. */
int em_party_socket(int family);

/* A new connection has room for all of a greeting. Returns false, with errno set, if it failed. */
bool em_greeting_send(int fd, const void *message, size_t size);

/* Reads no further than the message's end, and counts in `held`. Returns 1 once it is whole, 0 if
 * not yet, or -1 with errno set. */
int em_greeting_receive(int fd, void *message, size_t size, size_t *held);

#endif
