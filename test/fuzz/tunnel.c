/* The launcher's connection. The input's first byte chooses which end is altered, and the rest is
 * XORed onto all that this end receives. Hydra must get exactly the texts before the first change.
 */
#include "pm/tunnel.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../unit/check.h"
#include "pm/ticket.h"

#define TEXT "a command"
#define ROUNDS 8

typedef struct {
    em_tunnel *tunnel;
    int network, hydra;
} end;

static const uint8_t *mask, *mask_end;
static bool changed;

static end make_end(bool is_proxy, const em_handshake_terms *terms)
{
    int pair[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
    em_tunnel *tunnel =
        is_proxy ? em_tunnel_connect(pair[0], terms, 1, 0) : em_tunnel_accept(pair[0], terms, 1);
    CHECK(tunnel);
    return (end){tunnel, pair[1], -1};
}

static void step(end *e)
{
    em_tunnel_step(e->tunnel);
    if (e->tunnel->state == EM_TUNNEL_VERIFIED)
        e->hydra = em_tunnel_attach(e->tunnel);
}

/* Returns the size of the frame. */
static ssize_t pass_frame(end *from, end *to, bool is_masked)
{
    uint8_t bytes[EM_HELLO_BYTES];
    step(from);
    ssize_t size = recv(from->network, bytes, sizeof bytes, 0);
    for (ssize_t i = 0; i < size && is_masked && mask < mask_end; i++) {
        changed |= *mask != 0;
        bytes[i] ^= *mask++;
    }
    if (size > 0)
        (void)send(to->network, bytes, (size_t)size, MSG_NOSIGNAL);
    step(to);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    static const uint8_t key[EM_KEY_BYTES] = {1};
    static const em_ticket ticket = {.job_id = "job", .ranks = 2};
    em_handshake_terms terms = em_ticket_terms(&ticket, key);
    end ends[] = {make_end(true, &terms), make_end(false, &terms)};
    end *altered = &ends[data[0] % 2], *other = &ends[1 - data[0] % 2];
    mask = data + 1;
    mask_end = data + size;
    changed = false;

    for (int turn = 0; turn < 3; turn++)
        pass_frame(&ends[turn % 2], &ends[1 - turn % 2], &ends[1 - turn % 2] == altered);
    CHECK((altered->hydra < 0) == changed);
    for (int round = 0; round < ROUNDS && altered->hydra >= 0; round++) {
        char got[sizeof TEXT];
        CHECK(write(other->hydra, TEXT, sizeof TEXT) == sizeof TEXT);
        CHECK(pass_frame(other, altered, true) > 0);
        ssize_t got_size = recv(altered->hydra, got, sizeof got, MSG_DONTWAIT);
        CHECK(changed ? got_size <= 0 : got_size == sizeof TEXT && strcmp(got, TEXT) == 0);
        if (altered->tunnel->inbound_ended)
            break;
    }
    for (int i = 0; i < 2; i++) {
        em_tunnel_free(ends[i].tunnel);
        close(ends[i].network);
        close(ends[i].hydra);
    }
    return 0;
}
