/* empich aggregate, with the linker's --wrap around what it takes from a rank and what it sends.
 * $FAULT says how it cheats in the second of a job's two calls, each of CHUNKS chunks:
 *
 *   flip N, flip-one N     bit N of the second sum, for all nodes or for one
 *   shift                  adds 1 to that sum and to its tag
 *   drop-node, repeat-node leaves one node's part out, or takes another's in its place
 *   swap-node              exchanges two of one node's parts
 *   drop-chunk N           withholds sum N
 *   repeat-chunk           sends the first sum twice
 *   copy-chunk, swap-chunk sends the first sum as the second too, or exchanges them
 *   replay, replay-renamed sends the first call's sums again: as they were, or under the new names
 *   hang-up N              cheats in nothing, but ends its first N links before their welcome
 *   record                 cheats in nothing, but writes the data of all frames to standard error
 */
#include <stdlib.h>
#include <sys/socket.h>

#include "net/aggregation/adder.h"
#include "net/party/channel.h"
#include "tools/aggregate/aggregate.h"

enum { CHUNKS = 3, FIRST = CHUNKS, SECOND, MOST_NODES = 8 };

typedef uint8_t frame[EM_AGGREGATION_FRAME_MAX];

/* The frames so far, in one direction of one link. */
typedef struct {
    const void *link;
    int count;
    frame frames[2 * CHUNKS];
} history;

static char fault[32];
static long number;

static bool is(const char *name)
{
    return strcmp(fault, name) == 0;
}

static history *keep(history *all, const void *link, const void *bytes, size_t size)
{
    history *own = all;
    while (own->link && own->link != link)
        own++;
    own->link = link;
    memcpy(own->frames[own->count++], bytes, size);
    return own;
}

/* The tag, the data and the carries of `from`, under the name of `to`. */
static const uint8_t *disguise(const uint8_t *from, const uint8_t *to)
{
    static frame result;
    memcpy(result, from, sizeof result);
    return memcpy(result, to, EM_CHUNK_HEADER_BYTES);
}

static void record(const uint8_t *bytes)
{
    if (is("record"))
        fwrite(bytes + EM_CHUNK_DATA_AT, 1, EM_HEAR_CHUNK_BYTES, stderr);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
int __real_em_member_take(em_member *member, const uint8_t *bytes, size_t size, em_error *error);
void __real_em_channel_put(em_channel *channel, const void *bytes, size_t size);

int __wrap_em_member_take(em_member *member, const uint8_t *bytes, size_t size, em_error *error)
{
    static history all[MOST_NODES];
    static const history *earliest; /* to send the second chunk */
    static const frame zeros;
    history *own = keep(all, member, bytes, size);
    int index = own->count - 1;
    record(bytes);
    if (index == SECOND && !earliest)
        earliest = own;
    else if (index == SECOND && is("repeat-node"))
        bytes = earliest->frames[SECOND], fault[0] = '\0';
    if (own == all && index == SECOND && is("drop-node"))
        bytes = disguise(zeros, bytes);
    if (own == all && index == FIRST && is("swap-node"))
        return 0;
    if (own == all && index == SECOND && is("swap-node")) {
        if (__real_em_member_take(member, disguise(bytes, own->frames[FIRST]), size, error) != 0)
            return -1;
        bytes = disguise(own->frames[FIRST], bytes);
    }
    return __real_em_member_take(member, bytes, size, error);
}

static void send_sum(em_channel *channel, history *own, bool is_first_link, size_t size)
{
    int index = own->count - 1;
    uint8_t *sum = own->frames[index], *first = own->frames[FIRST];
    if (index == SECOND && (is("flip") || (is("flip-one") && is_first_link))) {
        size_t bit = (size_t)(number < 0 ? number + 8 * (long)size : number);
        sum[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    if (index == SECOND && is("shift"))
        sum[EM_CHUNK_DATA_AT]++, sum[EM_CHUNK_TAG_AT]++;
    if ((is("drop-chunk") && index == FIRST + number) || (is("swap-chunk") && index == FIRST))
        return;
    if (index == SECOND && is("repeat-chunk"))
        __real_em_channel_put(channel, first, size);
    if (index == SECOND && is("swap-chunk"))
        __real_em_channel_put(channel, disguise(sum, first), size);
    const uint8_t *sent = sum;
    if (index == SECOND && (is("copy-chunk") || is("swap-chunk")))
        sent = disguise(first, sum);
    if (index >= FIRST && is("replay"))
        sent = own->frames[index - CHUNKS];
    if (index >= FIRST && is("replay-renamed"))
        sent = disguise(own->frames[index - CHUNKS], sum);
    __real_em_channel_put(channel, sent, size);
}

void __wrap_em_channel_put(em_channel *channel, const void *bytes, size_t size)
{
    static history all[MOST_NODES];
    if (size == EM_WELCOME_BYTES) {
        if (is("hang-up") && number-- > 0)
            shutdown(em_channel_descriptor(channel), SHUT_RDWR);
        __real_em_channel_put(channel, bytes, size);
        return;
    }
    history *own = keep(all, channel, bytes, size);
    if (own == all)
        record(bytes);
    send_sum(channel, own, own == all, size);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

int main(int argc, char **argv)
{
    const char *text = getenv("FAULT");
    if (!text)
        return EXIT_FAILURE;
    int length = snprintf(fault, sizeof fault, "%.*s", (int)strcspn(text, " "), text);
    number = strtol(text + length, NULL, 10);
    return em_aggregate_main(argc, argv);
}
