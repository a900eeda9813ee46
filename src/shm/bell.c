#include "shm/bell.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/futex.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "crypto/secret.h"

enum { AWAKE, ON_FUTEX, ON_SOCKET };

em_bell *em_bells;
static em_bell *own;
static int own_socket = -1;
static int watched;

void em_bells_attach(em_bell *bells, int self)
{
    em_bells = bells;
    own = &bells[self];
    own_socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

void em_bells_detach(void)
{
    if (own_socket >= 0)
        close(own_socket);
    own_socket = -1;
    em_bells = own = NULL;
}

/* Abstract, so it leaves no file. Whoever else rings it only wakes its owner in vain. */
static socklen_t address_of(uint64_t name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = sprintf(address->sun_path + 1, "empich-%016" PRIx64, name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static bool can_be_reached(void)
{
    if (!own->socket_name) {
        uint64_t name;
        em_random(&name, sizeof name);
        own->socket_name = name |= 1;
        struct sockaddr_un address;
        socklen_t size = address_of(name, &address);
        own->is_socket_broken = bind(own_socket, (struct sockaddr *)&address, size) != 0;
    }
    return !own->is_socket_broken;
}

bool em_bell_announce_sleep(int descriptor)
{
    watched = descriptor;
    if (!own)
        return descriptor != EM_NO_DESCRIPTOR;
    if (descriptor != EM_NO_DESCRIPTOR && !can_be_reached())
        return false;
    if (!own->has_slept)
        own->has_slept = true;
    own->sleep = descriptor == EM_NO_DESCRIPTOR ? ON_FUTEX : ON_SOCKET;
    return true;
}

void em_bell_withdraw(void)
{
    if (own)
        atomic_store_explicit(&own->sleep, AWAKE, memory_order_relaxed);
}

bool em_bell_sleep(long microseconds, struct pollfd also)
{
    if (own && own->sleep == AWAKE)
        return true;
    struct timespec limit = {microseconds / 1000000, microseconds % 1000000 * 1000};
    if (own && watched == EM_NO_DESCRIPTOR) {
        syscall(SYS_futex, &own->sleep, FUTEX_WAIT, ON_FUTEX, &limit, NULL, 0);
        return atomic_exchange(&own->sleep, AWAKE) == AWAKE;
    }
    struct pollfd sources[] = {{own ? own_socket : -1, POLLIN, 0}, {watched, POLLIN, 0}, also};
    bool was_woken = ppoll(sources, 3, &limit, NULL) != 0;
    em_bell_withdraw();
    if (sources[0].revents)
        recv(own_socket, NULL, 0, 0);
    return was_woken;
}

void em_bell_ring_if_asleep(em_bell *bell)
{
    int sleep = atomic_exchange(&bell->sleep, AWAKE);
    if (sleep == ON_FUTEX)
        syscall(SYS_futex, &bell->sleep, FUTEX_WAKE, 1, NULL, NULL, 0);
    if (sleep != ON_SOCKET)
        return;
    struct sockaddr_un address;
    socklen_t size = address_of(bell->socket_name, &address);
    /* As from another network namespace, or with no descriptor to spare. */
    if (sendto(own_socket, NULL, 0, 0, (struct sockaddr *)&address, size) != 0 && errno != EAGAIN)
        bell->is_socket_broken = true;
}
