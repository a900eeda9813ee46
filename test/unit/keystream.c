/* The keystream, against a published vector and against single AES blocks. */
#include <endian.h>
#include <openssl/aes.h>
#include <string.h>

#include "../support/check.h"
#include "crypto/keystream.h"

/* NIST SP 800-38A, F.5.5: the key, and the first two output blocks. */
static const uint8_t key[] = "\x60\x3d\xeb\x10\x15\xca\x71\xbe\x2b\x73\xae\xf0\x85\x7d\x77\x81"
                             "\x1f\x35\x2c\x07\x3b\x61\x08\xd7\x2d\x98\x10\xa3\x09\x14\xdf\xf4";
static const uint8_t blocks[] = "\x0b\xdf\x7d\xf1\x59\x17\x16\x33\x5e\x9a\x8b\x15\xc8\x60\xc5\x02"
                                "\x5a\x6e\x69\x9d\x53\x61\x19\x06\x54\x33\x86\x3c\x8f\x65\x7b\x94";

static void check_read(const em_keystream *keystream, uint64_t stream, uint64_t block, size_t size)
{
    static uint8_t got[20001], expected[sizeof got + AES_BLOCK_SIZE];
    AES_KEY aes;
    CHECK(AES_set_encrypt_key(key, 256, &aes) == 0);
    for (size_t at = 0; at < size; at += AES_BLOCK_SIZE) {
        uint64_t counter[2] = {htobe64(stream), htobe64(block + at / AES_BLOCK_SIZE)};
        AES_encrypt((const uint8_t *)counter, expected + at, &aes);
    }
    got[size] = 0x5a;
    em_keystream_read(keystream, stream, block, got, size);
    CHECK(memcmp(got, expected, size) == 0);
    CHECK(got[size] == 0x5a);
}

static void check_provider(em_provider provider)
{
    em_keystream keystream;
    em_keystream_init_with(&keystream, key, provider);
    uint8_t got[32];
    em_keystream_read(&keystream, 0xf0f1f2f3f4f5f6f7, 0xf8f9fafbfcfdfeff, got, sizeof got);
    CHECK(memcmp(got, blocks, sizeof got) == 0);

    /* Counters that carry out of 8, 16 and 32 bits at each place in a batch of blocks. */
    const uint64_t carries[] = {1 << 8, 1 << 16, (uint64_t)1 << 32, (uint64_t)3 << 62};
    for (size_t i = 0; i < sizeof carries / sizeof *carries; i++)
        for (uint64_t before = 0; before < 70; before++)
            check_read(&keystream, i, carries[i] - before, 1500);
    for (size_t size = 0; size < 1100; size++)
        check_read(&keystream, UINT64_MAX, size, size);
    for (size_t size = 8191; size < 8194; size++)
        check_read(&keystream, 1, 0, size);
    check_read(&keystream, 1, 0xfffffd00, 20000);
}

int main(void)
{
    check_provider(EM_PROVIDER_BORINGSSL);
    check_provider(em_provider_best());
    return 0;
}
