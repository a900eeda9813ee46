/* Two forked ranks on src/net, over a real wire on the loopback interface, and messages whose every
 * byte the receiver checks. */
#ifndef EM_TEST_NET_PAIR_H
#define EM_TEST_NET_PAIR_H

#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "net/net.h"
#include "net/state.h"

#define PAIR_SECONDS 60
#define PAYLOAD_MAX_BYTES (1 << 20)
#define UNTOUCHED 0xee

/* Every header holds this, and every payload repeats it. */
#define MARKER "Attack at dawn!"

static const em_wire_type *const wires[] = {
    &em_wire_tcp,
#ifdef HAVE_UCX
    &em_wire_ucx,
#endif
};
#define WIRE_COUNT (sizeof wires / sizeof(void *))

typedef enum { DIRECT, PACKED, CONCEALED } payload_form;

typedef struct {
    em_address address;
    atomic_bool listens;
    int received; /* whole messages */
    bool finished;
    em_error failure;
    pid_t pid;
} rank_state;

typedef struct {
    uint32_t number;
    payload_form form;
    char marker[sizeof MARKER];
} message_header;

static em_net *net;
static rank_state *ranks; /* both, in shared memory */
static int own_rank, thread_count = 1;
static uint32_t messages_sent;
static uint8_t landing[PAYLOAD_MAX_BYTES];
static size_t landing_size;

static inline em_peer_id other_rank(void)
{
    return em_in_own_job(1 - own_rank);
}

static inline void *shared_memory(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED);
    return memory;
}

/* The last of every 16 bytes depends on the message and the place, so that no two segments agree.
 */
static inline uint8_t payload_byte(uint32_t number, size_t offset)
{
    return offset % 16 < 15 ? MARKER[offset % 16] : (uint8_t)((offset / 16 + 7 * number) % 199 + 1);
}

static inline void check_payload(const uint8_t *bytes, size_t offset, size_t size)
{
    for (size_t i = 0; i < size; i++)
        CHECK(bytes[i] == payload_byte((uint32_t)ranks[own_rank].received, offset + i));
}

static inline void check_header(em_peer_id peer, int handler, const message_header *header)
{
    CHECK(peer.job == EM_OWN_JOB && peer.rank == 1 - own_rank && handler == 42 &&
          strcmp(header->marker, MARKER) == 0);
    CHECK(header->number == (uint32_t)ranks[own_rank].received);
}

static inline void on_message(void *context, em_peer_id peer, int handler, void *header,
                              void *payload, size_t size)
{
    (void)context;
    check_header(peer, handler, header);
    check_payload(payload, 0, size);
    ranks[own_rank].received++;
}

static inline void on_announce(void *context, em_peer_id peer, int handler, void *header,
                               em_sink *sink)
{
    (void)context;
    check_header(peer, handler, header);
    CHECK(sink->size <= sizeof landing);
    landing_size = ((message_header *)header)->form == PACKED ? 0 : sink->size;
    sink->direct = memset(landing, UNTOUCHED, landing_size);
    sink->direct_size = landing_size;
}

static inline void on_segment(void *context, em_sink *sink, const uint8_t *bytes, size_t size)
{
    (void)context;
    check_payload(bytes, sink->received, size);
}

static inline void on_complete(void *context, em_sink *sink)
{
    (void)context;
    check_payload(landing, 0, sink->direct_size);
    landing_size = 0;
    ranks[own_rank].received++;
}

static inline size_t on_pack(void *context, void *packer, uint8_t *out, size_t capacity)
{
    (void)context;
    const uint8_t **next = packer;
    memcpy(out, *next, capacity);
    *next += capacity;
    return capacity;
}

static inline void on_sent(void *context, const em_message *message)
{
    (void)context, (void)message;
}

static inline void on_locate(void *context, em_peer_id peer, em_location *location)
{
    (void)context;
    location->address = ranks[peer.rank].address;
    (void)snprintf(location->host, sizeof location->host, "host%d", peer.rank);
}

static inline int on_threads(void *context)
{
    (void)context;
    return thread_count;
}

/* Even the buffer of a message that never completes must hold no wrong byte. */
static inline void on_failure(void *context, em_net_failure cause, const char *text)
{
    (void)context, (void)cause;
    for (size_t i = 0; i < landing_size; i++) {
        if (landing[i] != UNTOUCHED && landing[i] != 0)
            check_payload(landing + i, i, 1);
    }
    (void)em_fail(&ranks[own_rank].failure, "%s", text);
    _exit(0);
}

static inline em_net_config pair_config(const em_wire_type *wire)
{
    static const uint8_t key[EM_KEY_BYTES] = "the job secret of the tests";
    return (em_net_config){.job = {.size = 2, .key = key, .id = "pair"},
                           .rekey_bytes = EM_REKEY_BYTES_MAX,
                           .wire_type = wire,
                           .wire_options = {"", .single_host = true,
                                            .timeout_seconds = PAIR_SECONDS, .allow_ucx_tcp = true},
                           .callbacks = {on_message, on_announce, on_segment, on_complete, on_pack,
                                         on_sent, on_locate, on_threads, on_failure}};
}

static inline void rest(void)
{
    usleep(200);
}

static inline void make_progress(void)
{
    if (!em_net_progress(net))
        rest();
}

/* Returns once the wire has the message. */
static inline void send_message(payload_form form, size_t size)
{
    static uint8_t payload[PAYLOAD_MAX_BYTES];
    message_header header = {messages_sent++, form, MARKER};
    for (size_t i = 0; i < size; i++)
        payload[i] = payload_byte(header.number, i);
    const uint8_t *next = payload;
    em_net_send(net, other_rank(),
                &(em_message){.handler = 42,
                              .concealed = form == CONCEALED ? (em_concealed *)payload : NULL,
                              .header = &header,
                              .header_size = sizeof header,
                              .size = size,
                              .payload = payload,
                              .packer = form == PACKED ? &next : NULL});
    while (em_net_is_sending(net))
        make_progress();
}

static inline void await_messages(int count)
{
    while (ranks[own_rank].received < count)
        make_progress();
}

static inline void run_rank(em_net_config config, void (*body)(void))
{
    CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && setenv("UCX_TLS", "tcp", 1) == 0 &&
          setenv("UCX_NET_DEVICES", "lo", 1) == 0);
    alarm(PAIR_SECONDS);
    config.rank = own_rank;
    if (!(net = em_net_start(&config, &ranks[own_rank].address, &ranks[own_rank].failure)))
        _exit(0);
    ranks[own_rank].listens = true;
    while (!ranks[1 - own_rank].listens)
        rest();
    body();
    em_net_stop(net, rest);
    ranks[own_rank].finished = true;
    _exit(0);
}

/* Runs `body` on both ranks. With `watched` 0 or 1, the other rank is killed once that one has
 * ended. Returns false if a rank crashed, hung or was given a wrong byte. */
static inline bool run_pair(em_net_config config, void (*body)(void), int watched)
{
    ranks = shared_memory(2 * sizeof *ranks);
    for (own_rank = 0; own_rank < 2; own_rank++) {
        pid_t pid = fork();
        CHECK(pid >= 0);
        if (pid == 0)
            run_rank(config, body);
        ranks[own_rank].pid = pid;
    }
    int first = watched == 1, status[2];
    CHECK(waitpid(ranks[first].pid, &status[0], 0) > 0);
    if (watched >= 0 || status[0] != 0)
        kill(ranks[1 - first].pid, SIGKILL);
    CHECK(waitpid(ranks[1 - first].pid, &status[1], 0) > 0);
    return status[0] == 0 && (status[1] == 0 || (watched >= 0 && WTERMSIG(status[1]) == SIGKILL));
}

static inline bool both_finished(void)
{
    if (!ranks[0].finished || !ranks[1].finished)
        fprintf(stderr, "rank 0: %s\nrank 1: %s\n", ranks[0].failure.text, ranks[1].failure.text);
    return ranks[0].finished && ranks[1].finished;
}

#endif
