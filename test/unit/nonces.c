/* No key and nonce seal twice: with the smallest rekey limit and threads, and after a fork. Every
 * seal of both ranks, the handshake's too, is written down as it reaches the cipher. */
#define em_aead_seal unwatched_seal
#include "crypto/aead.c" /* NOLINT(bugprone-suspicious-include) */
#undef em_aead_seal

#include "../support/net_pair.h"

#define SEALS_MAX 20000
#define ROUNDS 24

typedef struct {
    uint8_t key_print[EM_TAG_MAX_BYTES];
    em_nonce nonce;
} seal;

static struct {
    atomic_int count, by_workers;
    seal seals[SEALS_MAX];
} * ledger;

static void take_print(const em_aead *aead, uint8_t print[EM_TAG_MAX_BYTES])
{
    unwatched_seal(aead, (em_nonce){{1}}, print, 0, print, 0, print, print);
}

/* The chopping model times the cipher under a zero key, and throws the result away. */
static bool is_zero_key(em_aead_type type, const uint8_t *print)
{
    em_aead zero;
    uint8_t zero_print[EM_TAG_MAX_BYTES];
    em_aead_init_as(&zero, (uint8_t[EM_KEY_BYTES]){0}, type);
    take_print(&zero, zero_print);
    return memcmp(print, zero_print, EM_TAG_BYTES) == 0;
}

static em_aead_type cipher;
static size_t shared_segment_bytes;

static bool is_shared_segment(size_t size)
{
    return thread_count > 1 && size == shared_segment_bytes;
}

void em_aead_seal(const em_aead *aead, em_nonce nonce, const void *ad, size_t ad_size,
                  const void *in, size_t size, void *out, uint8_t *tag)
{
    seal entry = {.nonce = nonce};
    take_print(aead, entry.key_print);
    CHECK(ad_size == 0 || !is_zero_key(aead->type, entry.key_print));
    if (ad_size > 0) {
        int index = ledger->count++;
        CHECK(index < SEALS_MAX);
        ledger->seals[index] = entry;
        ledger->by_workers += gettid() != getpid();
    }
    /* The caller waits in its first segment until a worker has taken the second. */
    while (is_shared_segment(size) && gettid() == getpid() && ledger->by_workers == 0)
        rest();
    unwatched_seal(aead, nonce, ad, ad_size, in, size, out, tag);
}

static int compare_seals(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(seal));
}

/* Counts the seals that share their first `size` bytes with another. */
static int count_repeats(size_t size)
{
    int repeats = 0;
    qsort(ledger->seals, (size_t)ledger->count, sizeof(seal), compare_seals);
    for (int i = 1; i < ledger->count; i++)
        repeats += memcmp(&ledger->seals[i - 1], &ledger->seals[i], size) == 0;
    return repeats;
}

/* Both ranks dial at once, so that one link is thrown away. */
static void exchange(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        send_message(DIRECT, (size_t)round * 170);
        send_message((payload_form)(round % 3), (128 << 10) + (size_t)round * 1001);
    }
    await_messages(2 * ROUNDS);
}

static void check_rekeying(const em_wire_type *wire, size_t chunk_bytes)
{
    em_net_config config = pair_config(wire);
    config.cipher = cipher;
    config.rekey_bytes = EM_REKEY_BYTES_MIN;
    config.chunk_bytes = chunk_bytes;
    thread_count = 4;
    shared_segment_bytes = chunk_bytes / (size_t)thread_count;
    ledger = shared_memory(sizeof *ledger);
    CHECK(run_pair(config, exchange, -1) && both_finished());
    CHECK(count_repeats(sizeof(seal)) == 0);
    int keys = ledger->count - count_repeats(EM_TAG_BYTES);
    printf("%s, %s: %d seals, %d by workers, under %d keys\n", em_aead_name(cipher), wire->name,
           ledger->count, ledger->by_workers, keys);
    CHECK(fflush(stdout) == 0 && keys > 1000 && ledger->by_workers > 0);
    thread_count = 1;
}

/* As when a library's exit handler finalises MPI in a child. */
static void use_in_child(void)
{
    send_message(DIRECT, 10);
    await_messages(1);
    for (int call = 0; call < 2 && own_rank == 0; call++) {
        pid_t child = fork();
        if (child == 0) {
            close(STDERR_FILENO);
            alarm(5);
            call == 0 ? send_message(DIRECT, 20) : em_net_stop(net, rest);
            _exit(0);
        }
        CHECK(waitpid(child, NULL, 0) == child);
    }
    send_message(DIRECT, 30);
    await_messages(2);
}

static void check_fork(const em_wire_type *wire)
{
    ledger = shared_memory(sizeof *ledger);
    em_net_config config = pair_config(wire);
    config.cipher = cipher;
    bool ended = run_pair(config, use_in_child, -1);
    CHECK(count_repeats(sizeof(seal)) == 0);
    CHECK(ended && both_finished());
}

static void check_that_a_repeat_shows(void)
{
    em_cipher ciphers[2];
    uint8_t frame[EM_RECORD_OVERHEAD_MAX + 1] = {0};
    ledger = shared_memory(sizeof *ledger);
    for (int i = 0; i < 2; i++) {
        em_cipher_init(&ciphers[i], cipher, (uint8_t[EM_KEY_BYTES]){1}, EM_REKEY_BYTES_MIN);
        em_record_seal_next(
            &ciphers[i], &(em_record){.size = 1, .frame = frame, .plain = em_record_body(frame)});
    }
    CHECK(count_repeats(sizeof(seal)) == 1);
}

int main(void)
{
    for (cipher = 0; cipher < EM_AEAD_TYPES && !em_aead_obstacle(cipher); cipher++) {
        check_that_a_repeat_shows();
        for (size_t i = 0; i < (cipher == EM_AES_256_GCM ? WIRE_COUNT : 1); i++) {
            check_rekeying(wires[i], 2048);
            check_rekeying(wires[i], 12288);
            check_fork(wires[i]);
        }
    }
    return 0;
}
