/* AES-256-GCM, SHA-256, HKDF and X25519 against published vectors, and the two AES-GCM providers
 * against each other. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../support/hex.h"
#include "crypto/aead.h"
#include "crypto/kdf.h"

#define ZEROS "00000000000000000000000000000000"
#define GCM_KEY "feffe9928665731c6d6a8f9467308308feffe9928665731c6d6a8f9467308308"
#define GCM_PLAIN                                                                                  \
    "d9313225f88406e5a55909c5aff5269a86a7a9531534f7da2e4c303d8a318a72"                             \
    "1c3c0c95956809532fcf0e2449a6b525b16aedf5aa0de657ba637b39"
#define GCM_SEALED                                                                                 \
    "522dc1f099567d07f47f37a32a84427d643a8cdcbfe5c0c97598a2bd2555d1aa"                             \
    "8cb08e48590dbb3da7b08b1056828838c5f61e6393ba7a0abcc9f662"

typedef struct {
    const char *key, *nonce, *ad, *plain, *sealed, *tag;
} gcm_vector;

/* McGrew and Viega, "The Galois/Counter Mode of Operation", test cases 13 to 16. */
static const gcm_vector gcm_vectors[] = {
    {ZEROS ZEROS, ZEROS, "", "", "", "530f8afbc74536b9a963b4f1c4cb738b"},
    {ZEROS ZEROS, ZEROS, "", ZEROS, "cea7403d4d606b6e074ec5d3baf39d18",
     "d0d1c8a799996bf0265b98b5d48ab919"},
    {GCM_KEY, "cafebabefacedbaddecaf888", "", GCM_PLAIN "1aafd255", GCM_SEALED "898015ad",
     "b094dac5d93471bdec1a502270e3cc6c"},
    {GCM_KEY, "cafebabefacedbaddecaf888", "feedfacedeadbeeffeedfacedeadbeefabaddad2", GCM_PLAIN,
     GCM_SEALED, "76fc6ece0f4e1768cddf8853bb2d551b"},
};

static void check_gcm_vector(const gcm_vector *vector, em_provider provider)
{
    byte_string ad = from_hex(vector->ad), plain = from_hex(vector->plain);
    em_aead aead;
    em_aead_init_with(&aead, from_hex(vector->key).at, provider);
    em_nonce nonce;
    memcpy(nonce.bytes, from_hex(vector->nonce).at, sizeof nonce.bytes);
    uint8_t sealed[64], opened[64], tag[EM_TAG_BYTES];
    em_aead_seal(&aead, nonce, ad.at, ad.size, plain.at, plain.size, sealed, tag);
    CHECK(starts_with_hex(sealed, vector->sealed) && starts_with_hex(tag, vector->tag));
    CHECK(em_aead_open(&aead, nonce, ad.at, ad.size, sealed, plain.size, opened, tag));
    CHECK(starts_with_hex(opened, vector->plain));

    uint8_t *inputs[] = {nonce.bytes, ad.at, sealed, tag};
    size_t sizes[] = {sizeof nonce.bytes, ad.size, plain.size, sizeof tag};
    for (int input = 0; input < 4; input++) {
        for (size_t bit = 0; bit < 8 * sizes[input]; bit++) {
            inputs[input][bit / 8] ^= 1 << bit % 8;
            memset(opened, 0xff, sizeof opened);
            CHECK(!em_aead_open(&aead, nonce, ad.at, ad.size, sealed, plain.size, opened, tag));
            CHECK(memcmp(opened, (uint8_t[sizeof opened]){0}, plain.size) == 0);
            inputs[input][bit / 8] ^= 1 << bit % 8;
        }
    }
}

#define LONGEST ((1 << 17) + 64)
static uint8_t sample[LONGEST + 64];

/* Each provider seals, one of them in place, and opens what the other sealed. */
static void compare_providers(const em_aead aeads[2], size_t ad_size, size_t size)
{
    static uint8_t apart[sizeof sample], in_place[sizeof sample];
    const uint8_t *plain = sample + size % 61, *ad = sample + ad_size % 59;
    uint8_t *first = apart + size % 7, *second = in_place + size % 13, tags[2][EM_TAG_BYTES];
    em_nonce nonce = em_nonce_from_counter(UINT64_MAX - size);
    const em_aead *one = &aeads[ad_size % 2], *other = &aeads[1 - ad_size % 2];
    memcpy(second, plain, size);
    first[size] = second[size] = 0x5a;
    em_aead_seal(one, nonce, ad, ad_size, plain, size, first, tags[0]);
    em_aead_seal(other, nonce, ad, ad_size, second, size, second, tags[1]);
    CHECK(memcmp(first, second, size) == 0 && memcmp(tags[0], tags[1], EM_TAG_BYTES) == 0);
    CHECK(em_aead_open(other, nonce, ad, ad_size, first, size, first, tags[0]));
    CHECK(memcmp(first, plain, size) == 0);
    CHECK(em_aead_open(one, nonce, ad, ad_size, second, size, first, tags[1]));
    CHECK(memcmp(first, plain, size) == 0 && first[size] == 0x5a && second[size] == 0x5a);
}

static void compare_at(const em_aead aeads[2], size_t size)
{
    for (size_t other = 4; other <= 5; other++) {
        compare_providers(aeads, other, size);
        compare_providers(aeads, size, other - 4); /* a concealed segment is all associated data */
    }
}

/* Vector code changes path at multiples of up to 48 blocks, and where the counter's byte wraps. */
static void check_boundary_lengths(void)
{
    em_aead aeads[2];
    em_random(sample, sizeof sample);
    em_aead_init_with(&aeads[0], sample, EM_PROVIDER_BORINGSSL);
    em_aead_init(&aeads[1], sample);
    for (size_t size = 0; size <= 4200; size++)
        compare_at(aeads, size);
    for (size_t power = 8192; power < LONGEST; power *= 2) {
        for (size_t size = power - 33; size <= power + 33; size++)
            compare_at(aeads, size);
    }
}

/* A provider that only declined would leave old bytes in `out`, and they would be sent. */
static void check_null_input_is_fatal(em_provider provider)
{
    pid_t child = fork();
    if (child == 0) {
        em_aead aead;
        uint8_t out[64], tag[EM_TAG_BYTES];
        CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0 && close(STDERR_FILENO) == 0);
        em_aead_init_with(&aead, sample, provider);
        em_aead_seal(&aead, em_nonce_from_counter(0), "", 0, NULL, sizeof out, out, tag);
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status != 0);
}

static void check_hash_and_hkdf(void)
{
    uint8_t out[64];
    em_hash(out, "a", 1, "bc", 2); /* FIPS 180-2, B.1 */
    CHECK(starts_with_hex(out, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"));

    /* RFC 5869, A.3: an absent salt is a zeroed one. */
    byte_string input = from_hex("0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b0b");
    em_hkdf(out, 42, (uint8_t[EM_HASH_BYTES]){0}, input.at, input.size);
    CHECK(starts_with_hex(out, "8da4e775a563c18f715f802a063c5a31b8a11f5c5ee1879ec3454e5f3c738d2d"
                               "9d201395faa4b61a96c8"));
}

/* RFC 7748, sections 5.2 and 6.1. */
static void check_x25519(void)
{
    uint8_t out[32], scalar[32] = {9}, point[32] = {9};
    for (int i = 0; i < 1000; i++) {
        CHECK(em_shared_secret(out, scalar, point));
        memcpy(point, scalar, sizeof point);
        memcpy(scalar, out, sizeof scalar);
    }
    CHECK(starts_with_hex(out, "684cf59ba83309552800ef566f2f4d3c1c3887c49360e3875f2eb94d99532c51"));

    byte_string alice =
        from_hex("77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a");
    byte_string bob = from_hex("de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f");
    em_public_key(out, alice.at);
    CHECK(starts_with_hex(out, "8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a"));
    CHECK(em_shared_secret(out, alice.at, bob.at));
    CHECK(starts_with_hex(out, "4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742"));

    static const char *const small_order[] = {
        "00", "01", "e0eb7a7c3b41b8ae1656e3faf19fc46ada098deb9c32b1fd866205165f49b800"};
    for (int i = 0; i < 3; i++)
        CHECK(!em_shared_secret(out, alice.at, from_hex(small_order[i]).at));
}

int main(void)
{
    const em_provider providers[] = {EM_PROVIDER_BORINGSSL, em_provider_best()};
    for (int p = 0; p < 2; p++) {
        for (size_t i = 0; i < sizeof gcm_vectors / sizeof *gcm_vectors; i++)
            check_gcm_vector(&gcm_vectors[i], providers[p]);
    }
    CHECK(starts_with_hex(em_nonce_from_counter(0x0102030405060708).bytes,
                          "000000000102030405060708"));
    check_boundary_lengths();
    check_hash_and_hkdf();
    check_x25519();
    for (int p = 0; p < 2; p++)
        check_null_input_is_fatal(providers[p]);
    printf("compared BoringSSL with %s\n", em_provider_name(providers[1]));
    return 0;
}
