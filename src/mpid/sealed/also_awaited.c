#include "mpid/sealed/also_awaited.h"

static struct pollfd (*describe_socket)(void);

void em_also_await(struct pollfd (*describe)(void))
{
    describe_socket = describe;
}

struct pollfd em_also_awaited(void)
{
    return describe_socket ? describe_socket() : (struct pollfd){.fd = -1};
}
