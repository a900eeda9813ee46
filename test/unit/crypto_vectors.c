/* The ciphers, SHA-256, HKDF and X25519 against published vectors, and the two AES-GCM providers
 * against each other. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../support/hex.h"
#include "../support/older_processors.h"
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

#define AEGIS_KEY "10010000000000000000000000000000" ZEROS
#define AEGIS_NONCE "100002000000000000000000"

typedef struct {
    em_aead_type type;
    const char *key, *nonce, *ad, *plain, *sealed, *tag;
} vector;

/* McGrew and Viega, "The Galois/Counter Mode of Operation", test cases 13 to 16. */
static const vector gcm_vectors[] = {
    {EM_AES_256_GCM, ZEROS ZEROS, ZEROS, "", "", "", "530f8afbc74536b9a963b4f1c4cb738b"},
    {EM_AES_256_GCM, ZEROS ZEROS, ZEROS, "", ZEROS, "cea7403d4d606b6e074ec5d3baf39d18",
     "d0d1c8a799996bf0265b98b5d48ab919"},
    {EM_AES_256_GCM, GCM_KEY, "cafebabefacedbaddecaf888", "", GCM_PLAIN "1aafd255",
     GCM_SEALED "898015ad", "b094dac5d93471bdec1a502270e3cc6c"},
    {EM_AES_256_GCM, GCM_KEY, "cafebabefacedbaddecaf888",
     "feedfacedeadbeeffeedfacedeadbeefabaddad2", GCM_PLAIN, GCM_SEALED,
     "76fc6ece0f4e1768cddf8853bb2d551b"},
};

/* draft-irtf-cfrg-aegis-aead: test vectors 1 to 5 of each, with 256-bit tags. The rest of that
 * document's vectors are single changes to these, like those that check_vector makes. */
static const vector aegis_vectors[] = {
    {EM_AEGIS_128L, AEGIS_KEY, AEGIS_NONCE, "", "00000000000000000000000000000000",
     "c1c0e58bd913006feba00f4b3cc3594e",
     "25835bfbb21632176cf03840687cb968cace4617af1bd0f7d064c639a5c79ee4"},
    {EM_AEGIS_128L, AEGIS_KEY, AEGIS_NONCE, "", "", "",
     "1360dc9db8ae42455f6e5b6a9d488ea4f2184c4e12120249335c4ee84bafe25d"},
    {EM_AEGIS_128L, AEGIS_KEY, AEGIS_NONCE, "0001020304050607",
     "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f",
     "79d94593d8c2119d7e8fd9b8fc77845c5c077a05b2528b6ac54b563aed8efe84",
     "022cb796fe7e0ae1197525ff67e309484cfbab6528ddef89f17d74ef8ecd82b3"},
    {EM_AEGIS_128L, AEGIS_KEY, AEGIS_NONCE, "0001020304050607", "000102030405060708090a0b0c0d",
     "79d94593d8c2119d7e8fd9b8fc77",
     "86f1b80bfb463aba711d15405d094baf4a55a15dbfec81a76f35ed0b9c8b04ac"},
    {EM_AEGIS_128L, AEGIS_KEY, AEGIS_NONCE,
     "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
     "20212223242526272829",
     "101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f"
     "3031323334353637",
     "b31052ad1cca4e291abcf2df3502e6bdb1bfd6db36798be3607b1f94d34478aa"
     "7ede7f7a990fec10",
     "b91e2947a33da8bee89b6794e647baf0fc835ff574aca3fc27c33be0db2aff98"},
    {EM_AEGIS_256, AEGIS_KEY, AEGIS_NONCE, "", "00000000000000000000000000000000",
     "754fc3d8c973246dcc6d741412a4b236",
     "1181a1d18091082bf0266f66297d167d2e68b845f61a3b0527d31fc7b7b89f13"},
    {EM_AEGIS_256, AEGIS_KEY, AEGIS_NONCE, "", "", "",
     "6a348c930adbd654896e1666aad67de989ea75ebaa2b82fb588977b1ffec864a"},
    {EM_AEGIS_256, AEGIS_KEY, AEGIS_NONCE, "0001020304050607",
     "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f",
     "f373079ed84b2709faee373584585d60accd191db310ef5d8b11833df9dec711",
     "b7d28d0c3c0ebd409fd22b44160503073a547412da0854bfb9723020dab8da1a"},
    {EM_AEGIS_256, AEGIS_KEY, AEGIS_NONCE, "0001020304050607", "000102030405060708090a0b0c0d",
     "f373079ed84b2709faee37358458",
     "8c1cc703c81281bee3f6d9966e14948b4a175b2efbdc31e61a98b4465235c2d9"},
    {EM_AEGIS_256, AEGIS_KEY, AEGIS_NONCE,
     "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"
     "20212223242526272829",
     "101112131415161718191a1b1c1d1e1f202122232425262728292a2b2c2d2e2f"
     "3031323334353637",
     "57754a7d09963e7c787583a2e7b859bb24fa1e04d49fd550b2511a358e3bca25"
     "2a9b1b8b30cc4a67",
     "a3aca270c006094d71c20e6910b5161c0826df233d08919a566ec2c05990f734"},
};

static void check_vector(const vector *vector, em_provider provider)
{
    byte_string key = from_hex(vector->key), ad = from_hex(vector->ad);
    byte_string plain = from_hex(vector->plain);
    em_aead aead;
    if (vector->type == EM_AES_256_GCM)
        em_aead_init_with(&aead, key.at, provider);
    else
        em_aead_init_as(&aead, key.at, vector->type);
    CHECK(aead.tag_bytes == from_hex(vector->tag).size);
    em_nonce nonce;
    memcpy(nonce.bytes, from_hex(vector->nonce).at, sizeof nonce.bytes);
    uint8_t sealed[64], opened[64], tag[EM_TAG_MAX_BYTES];
    em_aead_seal(&aead, nonce, ad.at, ad.size, plain.at, plain.size, sealed, tag);
    CHECK(starts_with_hex(sealed, vector->sealed) && starts_with_hex(tag, vector->tag));
    CHECK(em_aead_open(&aead, nonce, ad.at, ad.size, sealed, plain.size, opened, tag));
    CHECK(starts_with_hex(opened, vector->plain));

    uint8_t *inputs[] = {nonce.bytes, ad.at, sealed, tag};
    size_t sizes[] = {sizeof nonce.bytes, ad.size, plain.size, aead.tag_bytes};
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

/* The second half of our key is XORed into AEGIS-128L's nonce. */
static void check_masked_nonce(void)
{
    vector masked = aegis_vectors[4];
    masked.key = "10010000000000000000000000000000f0f1f2f3f4f5f6f7f8f9fafb00000000";
    masked.nonce = "e0f1f0f3f4f5f6f7f8f9fafb";
    check_vector(&masked, EM_PROVIDER_LIBSODIUM);
}

#define LONGEST ((1 << 17) + 64)
static uint8_t sample[LONGEST + 64];

/* Each provider seals, one of them in place, and opens what the other sealed. */
static void compare_providers(const em_aead aeads[2], size_t ad_size, size_t size)
{
    static uint8_t apart[sizeof sample], in_place[sizeof sample];
    const uint8_t *plain = sample + size % 61, *ad = sample + ad_size % 59;
    uint8_t *first = apart + size % 7, *second = in_place + size % 13, tags[2][EM_TAG_MAX_BYTES];
    em_nonce nonce = em_nonce_from_counter(UINT64_MAX - size);
    const em_aead *one = &aeads[ad_size % 2], *other = &aeads[1 - ad_size % 2];
    memcpy(second, plain, size);
    first[size] = second[size] = 0x5a;
    em_aead_seal(one, nonce, ad, ad_size, plain, size, first, tags[0]);
    em_aead_seal(other, nonce, ad, ad_size, second, size, second, tags[1]);
    CHECK(memcmp(first, second, size) == 0 && memcmp(tags[0], tags[1], one->tag_bytes) == 0);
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

static void check_gcm(void)
{
    for (size_t i = 0; i < sizeof gcm_vectors / sizeof *gcm_vectors; i++) {
        check_vector(&gcm_vectors[i], EM_PROVIDER_BORINGSSL);
        check_vector(&gcm_vectors[i], em_provider_best());
    }
    check_boundary_lengths();
}

/* A failure must clear a long record too, and only the record. */
static void check_long_aegis_records(em_aead_type type)
{
    static uint8_t text[LONGEST + 1];
    uint8_t tag[EM_TAG_MAX_BYTES];
    em_aead aeads[2];
    for (int i = 0; i < 2; i++)
        em_aead_init_as(&aeads[i], sample, type);
    for (size_t size = 0; size <= 200; size++) {
        compare_at(aeads, size);
        compare_at(aeads, LONGEST - size);
    }
    text[LONGEST] = 0x5a;
    em_aead_seal(aeads, em_nonce_from_counter(1), NULL, 0, sample, LONGEST, text, tag);
    text[LONGEST - 1] ^= 1;
    CHECK(!em_aead_open(aeads, em_nonce_from_counter(1), NULL, 0, text, LONGEST, text, tag));
    CHECK(text[0] == 0 && memcmp(text, text + 1, LONGEST - 1) == 0 && text[LONGEST] == 0x5a);
}

static void check_aegis(void)
{
    for (size_t i = 0; i < sizeof aegis_vectors / sizeof *aegis_vectors; i++)
        check_vector(&aegis_vectors[i], EM_PROVIDER_LIBSODIUM);
    check_masked_nonce();
    check_long_aegis_records(EM_AEGIS_256);
    check_long_aegis_records(EM_AEGIS_128L);
    puts("checked AEGIS");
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
    check_gcm();
    as_older_processors(check_gcm);
    if (!em_aead_obstacle(EM_AEGIS_256))
        check_aegis();
    CHECK(starts_with_hex(em_nonce_from_counter(0x0102030405060708).bytes,
                          "000000000102030405060708"));
    check_hash_and_hkdf();
    check_x25519();
    for (int p = 0; p < 2; p++)
        check_null_input_is_fatal(providers[p]);
    printf("compared BoringSSL with %s\n", em_provider_name(providers[1]));
    return 0;
}
