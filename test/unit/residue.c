/* A call that uses a key leaves nothing of it on the stack or in the registers, which are both in a
 * core dump. Each call runs under two keys: what it leaves must be the same, but for its public
 * output. Not under the sanitizers, whose frames are laid out differently. */
#include <openssl/aead.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "../support/check.h"
#include "../support/older_processors.h"
#include "crypto/aead.h"
#include "crypto/aegis.h"
#include "crypto/hear/masks.h"
#include "crypto/kdf.h"
#include "crypto/keystream.h"

enum { LONGEST = 20000, STACK_WORDS = 8192 };

typedef struct {
    uint64_t stack[STACK_WORDS];
    uint64_t registers[STACK_WORDS]; /* as the kernel saves them for a signal */
    struct {
        uint8_t sealed[LONGEST], tag[EM_TAG_MAX_BYTES];
    } public;
} remains;

static _Alignas(64) remains left;
static uint8_t key[EM_KEY_BYTES], derived[2 * EM_KEY_BYTES], plain[LONGEST], scratch[LONGEST];
static em_aead_type type;
static em_provider provider;
static em_aead aead;
static em_keystream keystream;
static em_hear_scheme scheme;
static size_t size;

static void expand_aead(void)
{
    if (type == EM_AES_256_GCM)
        em_aead_init_with(&aead, key, provider);
    else
        em_aead_init_as(&aead, key, type);
}

static void seal(void)
{
    em_aead_seal(&aead, em_nonce_from_counter(1), plain, 4, plain, size, left.public.sealed,
                 left.public.tag);
}

static void authenticate(void)
{
    em_aead_seal(&aead, em_nonce_from_counter(2), plain, size, plain, 0, scratch, left.public.tag);
}

static bool opens(uint64_t counter)
{
    return em_aead_open(&aead, em_nonce_from_counter(counter), plain, 4, left.public.sealed, size,
                        scratch, left.public.tag);
}

static void open_genuine(void)
{
    CHECK(opens(1));
}

static void open_forged(void)
{
    CHECK(!opens(3));
}

static void expand_keystream(void)
{
    em_keystream_init_with(&keystream, key, provider);
}

static void read_keystream(void)
{
    em_keystream_read(&keystream, 1, 2, scratch, size);
}

static void mask(void)
{
    em_hear_run run = {.scheme = &scheme, .masks = {.group = &keystream}, .count = size};
    em_hear_mask(&run, plain, scratch);
}

static void unmask(void)
{
    em_hear_run run = {.scheme = &scheme, .masks = {.group = &keystream}, .count = size};
    em_hear_unmask(&run, plain, scratch);
}

static void hash(void)
{
    em_hash(derived, key, sizeof key, plain, size);
}

static void extract_and_expand(void)
{
    em_hkdf(derived, sizeof derived, key, key, sizeof key);
}

static void derive(void)
{
    em_derive_key(derived, key, "label", NULL, 0);
}

static void make_public_key(void)
{
    em_public_key(derived, key);
}

static void agree(void)
{
    static const uint8_t base_point[EM_PUBLIC_KEY_BYTES] = {9};
    CHECK(em_shared_secret(derived, key, base_point));
}

static void draw(void)
{
    em_random(derived, sizeof derived);
}

/* The controls. */
static void copy_to_the_stack(void)
{
    uint8_t copy[1024];
    memcpy(copy, key, sizeof key);
    __asm__ volatile("" : : "r"(copy) : "memory");
}

static void expand_without_wiping(void)
{
    static EVP_AEAD_CTX context;
    CHECK(EVP_AEAD_CTX_init(&context, EVP_aead_aes_256_gcm(), key, sizeof key, EM_TAG_BYTES, NULL));
}

#ifdef HAVE_LIBSODIUM
static void seal_aegis_without_wiping(void)
{
    em_aegis_seal(&aead, em_nonce_from_counter(1), plain, 4, plain, size, left.public.sealed,
                  left.public.tag);
}
#endif

static void (*call_under_test)(void);

static void call_and_save_registers(void)
{
    call_under_test();
    syscall(SYS_kill, getpid(), SIGUSR1);
}

static void run_under_new_key(remains *result)
{
    memset(&left, 0, sizeof left);
    em_random(key, sizeof key);
    expand_aead();
    expand_keystream();
    seal();
    static ucontext_t here, there;
    CHECK(getcontext(&there) == 0);
    there.uc_stack = (stack_t){.ss_sp = left.stack, .ss_size = sizeof left.stack};
    there.uc_link = &here;
    makecontext(&there, call_and_save_registers, 0);
    em_wipe_stack();
    CHECK(swapcontext(&here, &there) == 0);
    *result = left;
}

static bool is_public(const remains *run, uint64_t word)
{
    uint64_t reversed = __builtin_bswap64(word);
    return memmem(&run->public, sizeof run->public, &word, sizeof word) ||
           memmem(&run->public, sizeof run->public, &reversed, sizeof reversed);
}

/* Addresses and counters differ in a few bytes at most, and a word of a key in nearly all. */
static bool differ_like_keys(uint64_t a, uint64_t b)
{
    int bytes = 0;
    for (uint64_t difference = a ^ b; difference; difference >>= 8)
        bytes += (difference & 0xff) != 0;
    return bytes >= 4;
}

typedef struct {
    int on_the_stack, in_registers;
} secret_words;

static secret_words left_by(void (*call)(void))
{
    static remains runs[2];
    call_under_test = call;
    for (int i = 0; i < 3; i++) /* the first run may set things up, so it is overwritten */
        run_under_new_key(&runs[i % 2]);
    secret_words found = {0};
    for (int i = 0; i < STACK_WORDS; i++) {
        found.on_the_stack += differ_like_keys(runs[0].stack[i], runs[1].stack[i]) &&
                              !is_public(&runs[0], runs[0].stack[i]);
        found.in_registers += differ_like_keys(runs[0].registers[i], runs[1].registers[i]) &&
                              !is_public(&runs[0], runs[0].registers[i]);
    }
    return found;
}

static int failures;

static void expect_nothing_left(const char *name, void (*call)(void))
{
    secret_words found = left_by(call);
    if (found.on_the_stack + found.in_registers == 0)
        return;
    printf("%s, %s, %s of %zu bytes: %d secret words on the stack, %d in registers\n",
           em_aead_name(type), em_provider_name(provider), name, size, found.on_the_stack,
           found.in_registers);
    failures++;
}

#define EXPECT_NOTHING_LEFT(call) expect_nothing_left(#call, call)

static void check_ciphers(void)
{
    EXPECT_NOTHING_LEFT(expand_aead);
    EXPECT_NOTHING_LEFT(expand_keystream);
    static const size_t sizes[] = {0, 7, 16, 100, 250, 300, 1000, 4099, LONGEST};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        size = sizes[i];
        EXPECT_NOTHING_LEFT(seal);
        EXPECT_NOTHING_LEFT(authenticate);
        EXPECT_NOTHING_LEFT(open_genuine);
        EXPECT_NOTHING_LEFT(open_forged);
        EXPECT_NOTHING_LEFT(read_keystream);
        EXPECT_NOTHING_LEFT(mask);
        EXPECT_NOTHING_LEFT(unmask);
    }
}

static void do_nothing(int signal_number)
{
    (void)signal_number;
}

int main(void)
{
    stack_t for_signals = {.ss_sp = left.registers, .ss_size = sizeof left.registers};
    struct sigaction action = {.sa_handler = do_nothing, .sa_flags = SA_ONSTACK};
    CHECK(sigaltstack(&for_signals, NULL) == 0 && sigaction(SIGUSR1, &action, NULL) == 0);
    CHECK(em_hear_scheme_init(&scheme, EM_HEAR_SUM, &(em_hear_type){.size = 1}, 3));

    CHECK(left_by(copy_to_the_stack).on_the_stack > 0);
    secret_words unwiped = left_by(expand_without_wiping);
    CHECK(unwiped.on_the_stack + unwiped.in_registers > 0);

    EXPECT_NOTHING_LEFT(hash);
    EXPECT_NOTHING_LEFT(extract_and_expand);
    EXPECT_NOTHING_LEFT(derive);
    EXPECT_NOTHING_LEFT(make_public_key);
    EXPECT_NOTHING_LEFT(agree);
    EXPECT_NOTHING_LEFT(draw);
    check_ciphers();
    provider = em_provider_best();
    if (provider != EM_PROVIDER_BORINGSSL)
        check_ciphers();
    as_older_processors(check_ciphers);
#ifdef HAVE_LIBSODIUM
    for (type = EM_AEGIS_256; type < EM_AEAD_TYPES && !em_aead_obstacle(type); type++) {
        check_ciphers();
        unwiped = left_by(seal_aegis_without_wiping);
        CHECK(unwiped.on_the_stack + unwiped.in_registers > 0);
    }
#endif
    return failures > 0;
}
