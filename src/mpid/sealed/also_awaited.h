/* A socket that the collectives have outside the network, and that must end a sleep too. */
#ifndef EM_SEALED_ALSO_AWAITED_H
#define EM_SEALED_ALSO_AWAITED_H

#include <poll.h>

/* NULL while they have none. */
void em_also_await(struct pollfd (*describe)(void));

/* Its descriptor is -1 while there is nothing to wait for. */
struct pollfd em_also_awaited(void);

#endif
