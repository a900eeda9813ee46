/* Links to the aggregator "switch" under the identity "b" that misbehave. It prints "ready" once
 * all are at it, and ends when its input does. */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../../support/check.h"
#include "net/party/dial.h"
#include "protocol/aggregation.h"

static em_roster roster;
static em_identity identity;
static em_error error;
static uint8_t frame[EM_RECORD_MAX_BODY];

static void await(const em_channel *link, short events)
{
    poll(&(struct pollfd){em_channel_descriptor(link), events, 0}, 1, 100);
}

/* The kind of the next frame, or 0 once the link has been dropped. */
static int receive(em_channel *link)
{
    size_t size;
    int status;
    while ((status = em_channel_peek(link, &size, &error)) == 0)
        await(link, POLLIN);
    return status > 0 && em_channel_take(link, frame, &error) == 0 ? frame[0] : 0;
}

static bool send_frame(em_channel *link, size_t size)
{
    int status;
    em_channel_put(link, frame, size);
    while ((status = em_channel_flush(link, &error)) == 0)
        await(link, POLLOUT);
    return status > 0;
}

/* Small buffers, so that a link that does not read is soon felt at the far end. */
static em_channel *new_link(void)
{
    em_membership own = {&roster, &identity, em_identity_find(&identity, &roster, &error),
                         EM_PURPOSE_AGGREGATOR, 60};
    em_party_dial *dial = em_party_dial_start(&own, em_roster_find(&roster, "switch"), 0);
    em_channel_state state;
    int fd, status;
    while ((status = em_party_dial_advance(dial, &fd, &state, &error)) == 0)
        usleep(1000);
    CHECK(status == 1 && setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){1 << 17}, sizeof(int)) == 0);
    em_party_dial_end(dial);
    em_channel *link = em_channel_open(fd, &state, &error);
    CHECK(link && receive(link) == EM_WELCOME);
    return link;
}

/* An XOR of two nodes, whose sum is as long as a part. */
static bool send_part(em_channel *link)
{
    static uint64_t parts;
    em_chunk_id id = {.size = EM_HEAR_CHUNK_BYTES, .nodes = 2};
    em_store_le(id.name, parts++ / 2, 8);
    em_chunk_header_write(frame, EM_PART, &id);
    return send_frame(link, em_chunk_frame_bytes(EM_PART, &id));
}

/* One of two nodes never reads. The other gets every sum, until the first is dropped. Returns how
 * many that were. */
static int flood_without_reading(em_channel *deaf, em_channel *reader, int most)
{
    int sums = 0;
    for (; sums < most && send_part(deaf); sums++) {
        CHECK(send_part(reader));
        /* The end of a link waits behind its unread sums, so only sending shows it. */
        while (poll(&(struct pollfd){em_channel_descriptor(reader), POLLIN, 0}, 1, 50) == 0) {
            frame[0] = EM_PING;
            if (!send_frame(deaf, 1))
                return sums;
        }
        CHECK(receive(reader) == EM_SUM);
    }
    return sums;
}

int main(void)
{
    enum { WINDOW = EM_AGGREGATION_WINDOW_BYTES / (EM_CHUNK_DATA_AT + EM_HEAR_CHUNK_BYTES) };
    CHECK(!em_roster_read(&roster, "roster", &error) && !em_identity_read(&identity, "b", &error));
    em_channel *slow = new_link(), *deaf = new_link(), *reader = new_link(), *junk = new_link();
    CHECK(flood_without_reading(slow, reader, WINDOW) == WINDOW);
    CHECK(send_frame(junk, 100) && receive(junk) == 0);
    CHECK(write(em_channel_descriptor(new_link()), "\xff\xff\x01\x00half a record", 17) == 17);
    puts("ready");
    fflush(stdout);

    int sums = flood_without_reading(deaf, reader, 100 * WINDOW);
    CHECK(WINDOW <= sums && sums < 100 * WINDOW);
    while (getchar() != EOF)
        continue;
    for (int owed = WINDOW, kind; owed > 0; owed -= kind == EM_SUM)
        CHECK((kind = receive(slow)) == EM_SUM || kind == EM_PING);
    return 0;
}
