/* The launcher's connection. The input's first byte chooses the kind of keys and which end is
 * altered, and the rest is XORed onto all that this end receives. Hydra must get exactly the texts
 * before the first change.
 */
#include <string.h>

#include "../support/tunnel_end.h"

#define TEXT "a command"
#define ROUNDS 8

static const uint8_t *mask, *mask_end;
static bool changed;

static void step(end *e)
{
    step_end(e);
    if (e->tunnel->state == EM_TUNNEL_VERIFIED)
        e->hydra = em_tunnel_attach(e->tunnel);
}

/* Returns the size of the frame. */
static ssize_t pass_frame(end *from, end *to, bool is_masked)
{
    uint8_t bytes[EM_CLAIM_BYTES + EM_HELLO_BYTES];
    step(from);
    ssize_t size = recv(from->network, bytes, sizeof bytes, MSG_DONTWAIT);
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
    party proxy, mpiexec;
    introduce(&proxy, &mpiexec, data[0] & 2 ? key : NULL);
    end ends[] = {make_end(true, &proxy.config), make_end(false, &mpiexec.config)};
    end *altered = &ends[data[0] % 2], *other = &ends[1 - data[0] % 2];
    mask = data + 1;
    mask_end = data + size;
    changed = false;

    for (int turn = 0; turn < 4; turn++)
        pass_frame(&ends[turn % 2], &ends[1 - turn % 2], &ends[1 - turn % 2] == altered);
    CHECK((altered->hydra < 0) == changed);
    CHECK(changed || memcmp(proxy.job_secret, mpiexec.job_secret, EM_KEY_BYTES) == 0);
    for (int round = 0; round < ROUNDS && altered->hydra >= 0; round++) {
        char got[sizeof TEXT];
        CHECK(write(other->hydra, TEXT, sizeof TEXT) == sizeof TEXT);
        CHECK(pass_frame(other, altered, true) > 0);
        ssize_t got_size = recv(altered->hydra, got, sizeof got, MSG_DONTWAIT);
        CHECK(changed ? got_size <= 0 : got_size == sizeof TEXT && strcmp(got, TEXT) == 0);
        if (altered->tunnel->inbound_ended)
            break;
    }
    free_end(altered);
    free_end(other);
    return 0;
}
