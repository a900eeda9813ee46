/* The tcp wire reports every stream whichever is its favourite, and its descriptors wake a thread
 * for what they promise and no more. */
#include <poll.h>
#include <unistd.h>

#include "../support/check.h"
#include "net/wire.h"

#define STREAMS 2
#define ROUNDS 200 /* more than make a favourite */

static const em_wire_type *const tcp = &em_wire_tcp;
static em_wire *wire, *far_wire;
static em_stream *streams[STREAMS], *far_streams[STREAMS];

static void await_report(em_wire *polled, const em_stream *stream)
{
    for (;;) {
        em_stream *ready[STREAMS + 1];
        for (int i = tcp->poll(polled, ready, STREAMS + 1); i-- > 0;) {
            if (ready[i] == stream)
                return;
        }
    }
}

static void send_byte(int index)
{
    CHECK(tcp->send(far_streams[index], "x", 1) == 1);
}

static void receive_byte(int index)
{
    await_report(wire, streams[index]);
    CHECK(tcp->receive(streams[index], &(char){0}, 1) == 1);
}

static void make_favourite(int index)
{
    for (int i = 0; i < ROUNDS; i++) {
        send_byte(index);
        receive_byte(index);
    }
}

static bool wakes(int descriptor, int milliseconds)
{
    return poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, milliseconds) > 0;
}

static void connect_stream(const em_address *address, int index)
{
    int quiet = tcp->descriptor(wire, EM_WAKE_WITHOUT_MESSAGES);
    CHECK(!wakes(quiet, 0) && (far_streams[index] = tcp->connect(far_wire, address, 0)));
    await_report(far_wire, far_streams[index]);
    CHECK(wakes(quiet, -1));
    await_report(wire, NULL);
    CHECK((streams[index] = tcp->accept(wire)));
    send_byte(index);
    CHECK(wakes(quiet, -1));
    tcp->settle(streams[index]);
    CHECK(!wakes(quiet, 0));
    receive_byte(index);
}

static void await_room(int index)
{
    static char bytes[1 << 20];
    while (tcp->send(streams[index], bytes, sizeof bytes) == sizeof bytes)
        continue;
    while (!wakes(tcp->descriptor(wire, EM_WAKE_WITHOUT_MESSAGES), 0))
        CHECK(tcp->receive(far_streams[index], bytes, sizeof bytes) >= 0);
    await_report(wire, streams[index]);
}

int main(void)
{
    em_wire_options options = {"", .single_host = true, .timeout_seconds = 60};
    em_address address;
    em_error error;
    alarm(60);
    CHECK((far_wire = tcp->start(&options, &address, &error)));
    CHECK((wire = tcp->start(&options, &address, &error)));
    connect_stream(&address, 0);
    make_favourite(0);
    connect_stream(&address, 1);
    make_favourite(1);
    send_byte(0);
    receive_byte(0);
    await_room(1);
    tcp->close(streams[1]);
    tcp->close(far_streams[1]);

    make_favourite(0);
    int everything = tcp->descriptor(wire, EM_WAKE_FOR_ALL);
    CHECK(tcp->poll(wire, (em_stream *[1]){0}, 1) == 0 && !wakes(everything, 0));
    send_byte(0);
    CHECK(wakes(everything, -1));
    tcp->close(streams[0]);
    tcp->close(far_streams[0]);
    tcp->stop(wire);
    tcp->stop(far_wire);
    return 0;
}
