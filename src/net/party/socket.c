#include "net/party/socket.h"

#include <errno.h>

int em_party_resolve(const em_party *party, int flags, struct addrinfo **addresses)
{
    char port[12];
    (void)snprintf(port, sizeof port, "%d", party->port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV | flags};
    return getaddrinfo(party->host, port, &hints, addresses);
}

int em_party_socket(int family)
{
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

bool em_greeting_send(int fd, const void *message, size_t size)
{
    errno = ENOBUFS; /* what a short send means */
    return send(fd, message, size, MSG_NOSIGNAL) == (ssize_t)size;
}

int em_greeting_receive(int fd, void *message, size_t size, size_t *held)
{
    errno = ECONNRESET; /* what the stream's end means */
    ssize_t received = recv(fd, (uint8_t *)message + *held, size - *held, 0);
    if (received <= 0)
        return errno == EAGAIN || errno == EINTR ? 0 : -1;
    *held += (size_t)received;
    return *held == size;
}
