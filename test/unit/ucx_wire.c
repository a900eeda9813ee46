/* The ucx wire, with both ends of each stream in this process, over UCX's TCP transport on the
 * loopback device. */
#include "../support/check.h"

#ifdef HAVE_UCX
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "net/ucx/settings.h"
#include "net/ucx/table.h"

#define FORGED_ID 0x1234
#define EVENTUALLY(condition)                                                                      \
    for (double deadline = em_now() + 30; !(condition); drive())                                   \
    CHECK(em_now() < deadline)

static const em_wire_type *const wire = &em_wire_ucx;
static const em_wire_options options = {
    .interface = "", .timeout_seconds = 1, .allow_ucx_tcp = true};
static em_wire *started;
static em_ucx_wire *state; /* the same */
static em_address own;
static uint8_t sample[1 << 20], scratch[1 << 20];

static bool is_reported(const em_stream *stream)
{
    em_stream *ready[8];
    for (int count = wire->poll(started, ready, 8); count-- > 0;) {
        if (ready[count] == stream)
            return true;
    }
    return false;
}

static void drive(void)
{
    is_reported(NULL);
}

static void start(void)
{
    em_error error;
    if (!(started = wire->start(&options, &own, &error))) {
        fprintf(stderr, "%s\n", error.text);
        abort();
    }
    state = (em_ucx_wire *)started;
}

static void put_byte(em_stream *stream)
{
    CHECK(wire->send(stream, "x", 1) == 1);
}

static void get_byte(em_stream *stream)
{
    EVENTUALLY(wire->receive(stream, scratch, 1) == 1);
    CHECK(scratch[0] == 'x');
}

static em_stream *accept_next(void)
{
    em_stream *stream;
    EVENTUALLY((stream = wire->accept(started)));
    return stream;
}

/* Two messages each way, like the real handshake. */
static em_stream *open_pair(em_stream **listener)
{
    em_stream *connector = wire->connect(started, &own, 0);
    CHECK(connector);
    for (int step = 0; step < 2; step++) {
        put_byte(connector);
        if (step == 0)
            *listener = accept_next();
        get_byte(*listener);
        put_byte(*listener);
        get_byte(connector);
    }
    return connector;
}

static int end_of(em_stream *stream)
{
    ssize_t got;
    EVENTUALLY((got = wire->receive(stream, scratch, 1)) != 0);
    CHECK(got < 0);
    return errno;
}

static size_t next_size(size_t offset)
{
    return em_min_size(1 + (size_t)random() % ((size_t)2 << random() % 19),
                       sizeof sample - offset % sizeof sample);
}

static void test_order(void)
{
    em_stream *listener, *connector = open_pair(&listener);
    size_t sent = 0, received = 0, unsent = 0;
    while (received < (size_t)96 << 20) {
        for (int burst = 0; burst < 4; burst++) {
            unsent = unsent ? unsent : next_size(sent);
            /* The wire may not look at the bytes once the call is over. */
            memcpy(scratch, sample + sent % sizeof sample, unsent);
            ssize_t moved = wire->send(connector, scratch, unsent);
            memset(scratch, 0, unsent);
            CHECK(moved >= 0);
            sent += (size_t)moved;
            unsent -= (size_t)moved;
        }
        drive();
        for (ssize_t got = 1; got > 0; received += (size_t)got) {
            got = wire->receive(listener, scratch, next_size(received));
            CHECK(got >= 0 && !memcmp(scratch, sample + received % sizeof sample, (size_t)got));
        }
    }
    wire->close(connector);
    wire->close(listener);
}

static void test_a_slow_reader_stops_the_sender(void)
{
    em_stream *listener, *connector = open_pair(&listener);
    size_t sent = 0, received = 0;
    for (int i = 0; i < 2000; i++) {
        sent += (size_t)wire->send(connector, sample, sizeof sample);
        em_ucp.ucp_worker_progress(state->worker.handle);
    }
    CHECK(sent >= EM_UCX_WINDOW / 2 && sent <= EM_UCX_WINDOW + EM_UCX_FRAGMENT_MAX_BYTES);
    CHECK(!is_reported(connector));
    EVENTUALLY((received += (size_t)wire->receive(listener, scratch, sizeof scratch)) >= sent);
    EVENTUALLY(is_reported(connector));
    wire->close(connector);
    wire->close(listener);
}

static void test_close_delivers_what_was_sent(void)
{
    em_stream *listener, *connector = open_pair(&listener);
    put_byte(connector);
    wire->close(connector);
    get_byte(listener);
    CHECK(end_of(listener) == EPIPE);
    wire->close(listener);
}

static void test_a_refused_connector_is_told(void)
{
    em_stream *connector = wire->connect(started, &own, 0);
    put_byte(connector);
    wire->close(accept_next());
    CHECK(end_of(connector) == EPIPE);
    wire->close(connector);
}

static void inject(em_ucx_header header, const void *bytes, size_t size)
{
    em_ucx_path *path = em_ucx_path_take(&state->paths, own.bytes, own.size);
    header.stream = FORGED_ID;
    em_ucx_path_send(path, &header, bytes, size);
    em_ucx_path_release(path);
    /* A stream opened later shows that the message has been handled. */
    test_a_refused_connector_is_told();
}

/* Returns the listener's end of a stream whose other end is `inject`, and whose next position is
 * FIRST. */
#define FIRST (1 + EM_UCX_FRAGMENT_COST)
static em_stream *open_by_hand(bool is_proven)
{
    em_ucx_path *path = em_ucx_path_take(&state->paths, own.bytes, own.size);
    memcpy(scratch, own.bytes, own.size);
    scratch[own.size] = 'x';
    em_ucx_header header = {.stream = FORGED_ID, .limit = 1000, .address_size = own.size};
    em_ucx_path_send(path, &header, scratch, own.size + 1);
    em_ucx_path_release(path);
    em_stream *stream = accept_next();
    get_byte(stream);
    for (int i = 0; is_proven && i < 2; i++)
        put_byte(stream);
    return stream;
}

static void test_fragments_out_of_order(void)
{
    em_stream *stream = open_by_hand(true);
    em_ucx_header second = {.kind = EM_UCX_DATA, .position = FIRST + 2 + EM_UCX_FRAGMENT_COST};
    inject(second, "cd", 2);
    inject(second, "??", 2);
    CHECK(wire->receive(stream, scratch, 9) == 0 && !wire->is_dead(stream));
    EVENTUALLY(wire->is_dead(stream));
    inject((em_ucx_header){.kind = EM_UCX_DATA, .position = FIRST}, "ab", 2);
    CHECK(wire->receive(stream, scratch, 9) == 4 && !memcmp(scratch, "abcd", 4));
    inject(second, "??", 2);
    CHECK(wire->receive(stream, scratch, 9) == 0 && !wire->is_dead(stream));
    wire->close(stream);
}

static void test_forged_headers(void)
{
    static const struct {
        em_ucx_header header;
        size_t size;
        bool is_proven;
    } cases[] = {
        {{.kind = EM_UCX_DATA, .position = 2 * EM_UCX_WINDOW}, 1, true},
        {{.kind = EM_UCX_DATA, .position = UINT64_MAX}, 1, true},
        {{.kind = EM_UCX_DATA, .position = FIRST + 501}, 1, true},
        {{.kind = EM_UCX_DATA, .position = FIRST + 499}, 1, true},
        {{.kind = EM_UCX_DATA, .position = FIRST}, 0, true},
        {{.kind = EM_UCX_DATA, .position = FIRST + 1000}, EM_UCX_FRAGMENT_MAX_BYTES + 1, true},
        {{.kind = EM_UCX_DATA, .position = FIRST + 1000}, 1, false},
        {{.kind = EM_UCX_END, .position = FIRST}, 1, true},
        {{.kind = EM_UCX_LIMIT, .limit = UINT64_MAX}, 0, true},
        {{.kind = 200, .position = FIRST}, 0, true},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        em_stream *stream = open_by_hand(cases[i].is_proven);
        inject((em_ucx_header){.kind = EM_UCX_DATA, .position = FIRST + 500}, sample, 1);
        CHECK(wire->receive(stream, scratch, 1) == 0);
        inject(cases[i].header, sample, cases[i].size);
        CHECK(end_of(stream) == EPROTO);
        wire->close(stream);
    }
    static const size_t openings[][2] = {{0, 9}, {9, 9}, {99, 9}, {9, 900}, {3000, 3001}};
    for (size_t i = 0; i < sizeof openings / sizeof *openings; i++) {
        inject((em_ucx_header){.address_size = openings[i][0]}, sample, openings[i][1]);
        CHECK(!wire->accept(started) && errno == EAGAIN);
    }
    CHECK(state->unread.bytes == 0);
}

/* Its position and size add up to zero, and its address is no use, so accept must discard it. */
static void test_a_large_fragment_before_accept(void)
{
    em_ucx_path *path = em_ucx_path_take(&state->paths, own.bytes, own.size);
    uint8_t zeros[100] = {0};
    em_ucx_header header = {.stream = FORGED_ID, .address_size = sizeof zeros - 1};
    em_ucx_path_send(path, &header, zeros, sizeof zeros);
    header = (em_ucx_header){.stream = FORGED_ID, .kind = EM_UCX_DATA, .position = -(uint64_t)5000};
    em_ucx_path_send(path, &header, sample, 5000);
    em_ucx_path_release(path);
    for (int i = 0; i < 100; i++)
        drive();
    test_a_refused_connector_is_told();
}

/* UCX does not survive a fork, so the other process starts first. */
static pid_t start_listener(em_address *address)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        start();
        CHECK(write(ends[1], &own, sizeof own) == sizeof own);
        em_stream *stream = accept_next();
        get_byte(stream);
        put_byte(stream);
        EVENTUALLY(false);
    }
    close(ends[1]);
    CHECK(read(ends[0], address, sizeof *address) == sizeof *address);
    return child;
}

static void test_a_killed_peer_is_noticed(pid_t child, const em_address *address)
{
    em_stream *stream = wire->connect(started, address, 0);
    put_byte(stream);
    get_byte(stream);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    EVENTUALLY(is_reported(stream));
    CHECK(end_of(stream) != EPIPE && wire->send(stream, "x", 1) < 0);
    wire->close(stream);

    stream = wire->connect(started, address, 0);
    if (stream) {
        wire->send(stream, "x", 1);
        CHECK(end_of(stream) != EPIPE);
        wire->close(stream);
    }
}

static void check_no_transport(const char *list, bool allow_tcp)
{
    em_wire_options tried = options;
    tried.allow_ucx_tcp = allow_tcp;
    em_error error;
    setenv("UCX_TLS", list, 1);
    CHECK(!wire->start(&tried, &own, &error) && strstr(error.text, "has no transport") &&
          strstr(error.text, "MPIR_CVAR_ENCRYPT_UCX_TCP=1"));
}

/* What UCX is told to use, which shows that a list keeps its other transports. */
static void check_list_becomes(const char *list, const char *expected)
{
    ucp_config_t *config;
    char *text, line[64];
    size_t size;
    setenv("UCX_TLS", list, 1);
    CHECK(em_ucp.ucp_config_read(NULL, NULL, &config) == UCS_OK);
    CHECK(em_ucx_configure(config, &(em_wire_options){.interface = ""}, &size));
    FILE *stream = open_memstream(&text, &size);
    em_ucp.ucp_config_print(config, stream, "", UCS_CONFIG_PRINT_CONFIG);
    snprintf(line, sizeof line, "\nUCX_TLS=%s\n", expected);
    CHECK(fclose(stream) == 0 && strstr(text, line));
    free(text);
    em_ucp.ucp_config_release(config);
}

static void test_tcp_must_be_named_and_allowed(void)
{
    static const char *const without[] = {"all", "^rc", "^tcp", "sm,self", ""};
    static const char *const with[] = {"tcp", "rc,tcp", "\\tcp", "tcp:aux,sm", "tcp,tcp"};
    for (size_t i = 0; i < 2 * sizeof without / sizeof *without; i++)
        check_no_transport(without[i / 2], i % 2);
    for (size_t i = 0; i < sizeof with / sizeof *with; i++)
        check_no_transport(with[i], false);
    check_list_becomes("rc,tcp", "rc");
    check_list_becomes("tcp,dc,\\tcp,ud", "dc,ud");
    check_list_becomes("^ud", "^ud,tcp");
    setenv("UCX_TLS", "tcp", 1);
}

int main(void)
{
    for (size_t i = 0; i < sizeof sample; i++)
        sample[i] = (uint8_t)random();
    setenv("UCX_NET_DEVICES", "lo", 1);
    setenv("UCX_TLS", "tcp", 1);
    em_address other;
    pid_t child = start_listener(&other);
    test_tcp_must_be_named_and_allowed();
    start();
    CHECK(strstr(wire->interfaces(started), "tcp/"));
    test_a_killed_peer_is_noticed(child, &other);
    test_fragments_out_of_order();
    test_forged_headers();
    test_a_large_fragment_before_accept();
    test_order();
    test_a_slow_reader_stops_the_sender();
    test_close_delivers_what_was_sent();
    wire->stop(started);
    return 0;
}
#else
int main(void)
{
    return 0;
}
#endif
