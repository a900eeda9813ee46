/* The ucx wire, with both ends of each stream in this process, over UCX's TCP transport on the
 * loopback device. test_verbs.py runs two more tests over RDMA: "ends ROUNDS" and "dead-peer". */
#include "../support/check.h"

#ifdef HAVE_UCX
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "net/ucx/settings.h"
#include "net/ucx/stream.h"

#define FORGED_ID 0x1234
#define EVENTUALLY(condition)                                                                      \
    for (double deadline = em_now() + 30; !(condition); drive())                                   \
    CHECK(em_now() < deadline)

static const em_wire_type *const wire = &em_wire_ucx;
static em_wire_options options = {.interface = "", .timeout_seconds = 1, .allow_ucx_tcp = true};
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
    sched_yield();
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

static bool is_readable(int descriptor, int milliseconds)
{
    return poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, milliseconds) == 1;
}

static void test_a_caller_wakes_a_sleeper(void)
{
    /* Its timer would end the sleep too. */
    CHECK(timerfd_settime(state->worker.wakeup.timer, 0, &(struct itimerspec){0}, NULL) == 0);
    EVENTUALLY(!is_readable(wire->descriptor(started, EM_WAKE_WITHOUT_MESSAGES), 0));
    em_stream *connector = wire->connect(started, &own, 0);
    put_byte(connector);
    CHECK(is_readable(wire->descriptor(started, EM_WAKE_WITHOUT_MESSAGES), 30000));
    wire->close(accept_next());
    wire->close(connector);
}

/* The service thread polls, and reads nothing. */
static void test_little_piles_up_with_no_reader(void)
{
    enum { PAIRS = 20 };
    em_stream *listeners[PAIRS + 1], *connectors[PAIRS + 1];
    for (int i = 0; i <= PAIRS; i++) {
        connectors[i] = open_pair(&listeners[i]);
        wire->settle(listeners[i]);
    }
    for (int round = 0; round < 3000; round++) {
        CHECK(wire->send(connectors[round % PAIRS], sample, sizeof sample) >= 0);
        drive();
    }
    CHECK(state->unread.bytes >= EM_UCX_UNATTENDED_MAX_BYTES);
    CHECK(state->unread.bytes < EM_UCX_UNATTENDED_MAX_BYTES + EM_UCX_WINDOW);

    /* A reader may need one stream's bytes before it can take any other's. */
    em_stream *awaited = listeners[PAIRS];
    bool is_sent = false;
    for (double deadline = em_now() + 30;
         !is_reported(awaited) || wire->receive(awaited, scratch, 1) == 0;) {
        is_sent = is_sent || wire->send(connectors[PAIRS], "x", 1) == 1;
        CHECK(em_now() < deadline);
    }
    for (int i = 0; i <= PAIRS; i++) {
        wire->close(connectors[i]);
        wire->close(listeners[i]);
    }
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

static bool is_listed(const char *line)
{
    char *list = em_ucx_list_settings();
    bool result = strstr(list, line);
    free(list);
    return result;
}

static void check_imposed(const em_wire_options *tried, const char *line)
{
    em_ucx_settings settings;
    const char *ignored;
    CHECK(!is_listed(line));
    em_ucx_settings_choose(&settings, tried);
    CHECK(em_ucx_settings_impose(&settings, &ignored) == UCS_OK && is_listed(line));
    em_ucx_settings_end(&settings);
    CHECK(!is_listed(line));
}

/* What UCX is told to use, which shows that a list keeps its other transports. */
static void check_list_becomes(const char *list, const char *expected)
{
    char line[64];
    setenv("UCX_TLS", list, 1);
    snprintf(line, sizeof line, "\nUCX_TLS=%s\n", expected);
    check_imposed(&(em_wire_options){.interface = ""}, line);
}

static void test_settings_override_the_users(void)
{
    em_wire_options tried = options;
    tried.port_low = 20000, tried.port_high = 20009;
    setenv("UCX_ALLOC", "heap", 1);
    setenv("UCX_RC_VERBS_ALLOC", "heap", 1);
    check_imposed(&tried, "\nUCX_RC_VERBS_ALLOC=huge,mmap\n");
    check_imposed(&tried, "\nUCX_DC_MLX5_ALLOC=huge,mmap\n");
    check_imposed(&tried, "\nUCX_TCP_PUT_ENABLE=n\n");
    check_imposed(&tried, "\nUCX_TCP_PORT_RANGE=20000-20009\n");
    check_imposed(&tried, "\nUCX_UD_VERBS_TIMEOUT=302000000.00us\n");
    const char *restored = getenv("UCX_RC_VERBS_ALLOC");
    CHECK(restored && !strcmp(restored, "heap") && !getenv("UCX_TCP_PUT_ENABLE"));
    unsetenv("UCX_ALLOC");
    unsetenv("UCX_RC_VERBS_ALLOC");
}

static const char *pretended_list;

static void print_pretended_list(FILE *stream, const char *prefix, ucs_config_print_flags_t flags,
                                 void *tables, const char *filter)
{
    (void)prefix, (void)flags, (void)tables, (void)filter;
    fputs(pretended_list, stream);
}

static void check_start_is_refused(const char *list, const char *phrase)
{
    em_ucp_calls real = em_ucp;
    em_error error;
    pretended_list = list;
    em_ucp.ucs_config_parser_print_all_opts = print_pretended_list;
    CHECK(!wire->start(&options, &own, &error) && strstr(error.text, phrase));
    em_ucp = real;
}

static void test_a_setting_without_effect_stops_the_start(void)
{
    check_start_is_refused("UCX_ZCOPY_THRESH=auto\n", "UCX_ZCOPY_THRESH did not take effect");
    check_start_is_refused("UCX_ZCOPY_THRESH=inf\n", "UCX_RNDV_THRESH did not take effect");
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

/* Drives the wire as the network does. Returns false if the stream ends within `seconds`. */
static bool survives(em_stream *stream, int seconds)
{
    for (int tick = 0; tick < 100 * seconds; tick++) {
        drive();
        if ((tick % 100 == 0 && wire->is_dead(stream)) || wire->receive(stream, scratch, 1) < 0)
            return false;
        usleep(10000);
    }
    return true;
}

/* Nothing is under way when the peer dies, and UD's keepalive would take five minutes. */
static void test_a_suspended_peer_lives_and_a_dead_one_is_noticed(void)
{
    em_address address;
    pid_t child = start_listener(&address);
    start();
    CHECK(strstr(wire->interfaces(started), "rc_verbs/"));
    em_stream *stream = wire->connect(started, &address, 0);
    put_byte(stream);
    get_byte(stream);
    CHECK(survives(stream, 1));
    kill(child, SIGSTOP);
    bool has_survived = survives(stream, 4);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    CHECK(has_survived && !survives(stream, 60));
    wire->close(stream);
    wire->stop(started);
}

/* One end of a stream that carries a few bytes each way. The ends swap addresses through pipes. */
static void start_and_end(bool is_connector, int from_other, int to_other, useconds_t delay)
{
    em_address other;
    start();
    CHECK(write(to_other, &own, sizeof own) == sizeof own);
    CHECK(read(from_other, &other, sizeof other) == sizeof other);
    em_stream *stream = is_connector ? wire->connect(started, &other, 0) : accept_next();
    for (int step = 0; step < 3; step++) {
        if (!is_connector)
            get_byte(stream);
        EVENTUALLY(wire->send(stream, "x", 1) == 1);
        if (is_connector)
            get_byte(stream);
    }
    usleep(delay);
    wire->close(stream);
    wire->stop(started);
}

/* Either end may be the first to go, and neither may lose a byte, abort or wait for the other. */
static void test_many_starts_and_ends(int rounds)
{
    int down[2], up[2], status;
    CHECK(pipe(down) == 0 && pipe(up) == 0);
    options.timeout_seconds = 3600;
    pid_t child = fork();
    close(child ? up[1] : down[1]);
    for (int round = 0; round < rounds; round++) {
        useconds_t delay = round % 3 == !child ? 20000 : 0;
        start_and_end(child, child ? up[0] : down[0], child ? down[1] : up[1], delay);
    }
    if (child == 0)
        exit(0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
    if (argc == 3 && !strcmp(argv[1], "ends")) {
        test_many_starts_and_ends((int)strtol(argv[2], NULL, 10));
        return 0;
    }
    if (argc == 2 && !strcmp(argv[1], "dead-peer")) {
        test_a_suspended_peer_lives_and_a_dead_one_is_noticed();
        return 0;
    }
    CHECK(argc == 1);
    for (size_t i = 0; i < sizeof sample; i++)
        sample[i] = (uint8_t)random();
    setenv("UCX_NET_DEVICES", "lo", 1);
    setenv("UCX_TLS", "tcp", 1);
    em_address other;
    pid_t child = start_listener(&other);
    test_tcp_must_be_named_and_allowed();
    test_a_setting_without_effect_stops_the_start();
    start();
    test_settings_override_the_users();
    CHECK(strstr(wire->interfaces(started), "tcp/"));
    test_a_killed_peer_is_noticed(child, &other);
    test_fragments_out_of_order();
    test_forged_headers();
    test_a_large_fragment_before_accept();
    test_order();
    test_a_slow_reader_stops_the_sender();
    test_little_piles_up_with_no_reader();
    test_close_delivers_what_was_sent();
    test_a_caller_wakes_a_sleeper();
    wire->stop(started);
    return 0;
}
#else
int main(void)
{
    return 0;
}
#endif
