#include "shm/bell.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "crypto/secret.h"

em_bell *em_bells;
static em_bell *own;
static _Atomic int own_socket = -1;

void em_bells_attach(em_bell *bells, int self)
{
    em_bells = bells;
    own = &bells[self];
}

void em_bells_detach(void)
{
    if (own_socket >= 0)
        close(own_socket);
    own_socket = -1;
    em_bells = own = NULL;
}

static int get_socket(void)
{
    int none = -1, made;
    if (own_socket < 0 &&
        (made = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) >= 0 &&
        !atomic_compare_exchange_strong(&own_socket, &none, made))
        close(made);
    return own_socket;
}

/* Abstract, so it leaves no file. Whoever else rings it only wakes its owner in vain. */
static socklen_t address_of(uint64_t name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = sprintf(address->sun_path + 1, "empich-%016" PRIx64, name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static void hang_bell(void)
{
    uint64_t name;
    em_random(&name, sizeof name);
    name |= 1;
    struct sockaddr_un address;
    socklen_t size = address_of(name, &address);
    if (bind(get_socket(), (struct sockaddr *)&address, size) == 0)
        own->name = name;
    else
        own->is_broken = true;
}

bool em_bell_announce_sleep(void)
{
    if (!own)
        return true;
    if (!own->name && !own->is_broken)
        hang_bell();
    if (own->is_broken)
        return false;
    own->is_asleep = true;
    return true;
}

void em_bell_withdraw(void)
{
    if (own)
        atomic_store_explicit(&own->is_asleep, false, memory_order_relaxed);
}

bool em_bell_sleep(int descriptor, long microseconds)
{
    if (own && !own->is_asleep)
        return true;
    struct pollfd events[] = {{own ? own_socket : -1, POLLIN, 0}, {descriptor, POLLIN, 0}};
    struct timespec limit = {microseconds / 1000000, microseconds % 1000000 * 1000};
    bool was_woken = ppoll(events, 2, &limit, NULL) != 0;
    em_bell_withdraw();
    if (events[0].revents)
        recv(own_socket, NULL, 0, 0);
    return was_woken;
}

void em_bell_ring_if_asleep(em_bell *bell)
{
    if (!atomic_exchange(&bell->is_asleep, false))
        return;
    struct sockaddr_un address;
    socklen_t size = address_of(bell->name, &address);
    /* As from another network namespace, or with no descriptor to spare. */
    if (sendto(get_socket(), NULL, 0, 0, (struct sockaddr *)&address, size) != 0 && errno != EAGAIN)
        bell->is_broken = true;
}
