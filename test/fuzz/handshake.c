/* The opening of a connection. The input's first byte chooses the role and how the bytes are split,
 * and the rest is XORed onto the far end's handshake and first record. The connection must open if
 * and only if nothing changed. */
#include "../support/far_end.h"

static const uint8_t *mask, *mask_end;
static uint8_t choices;
static bool changed;

static void feed_masked(const uint8_t *bytes, size_t size)
{
    uint8_t masked[EM_HELLO_BYTES];
    for (size_t i = 0; i < size; i++) {
        masked[i] = bytes[i] ^ (mask < mask_end ? *mask++ : 0);
        changed |= masked[i] != bytes[i];
    }
    memory.read_limit = 1 + choices / 2;
    memory_feed(masked, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    choices = data[0];
    mask = data + 1;
    mask_end = data + size;
    changed = false;
    if (setjmp(failed) == 0)
        open_connection((em_net_callbacks){0}, choices % 2, feed_masked);
    CHECK(em_net_count(net).connections == !changed);
    tear_down();
    return 0;
}
