#include "crypto/keystream.h"

#include <endian.h>
#include <openssl/aes.h>
#include <stdlib.h>

#include "crypto/residue.h"

_Static_assert(sizeof(AES_KEY) <= sizeof(((em_keystream *)0)->state), "no room for the key");

_Alignas(64) const uint8_t em_keystream_zeros[8192] = {0};

#ifdef HAVE_IPSEC_MB
#include <intel-ipsec-mb.h>
#include <pthread.h>

static void expand_with_ipsec_mb(em_keystream *keystream, const uint8_t key[EM_KEY_BYTES])
{
    _Alignas(16) unsigned char for_decryption[sizeof keystream->state];
    IMB_AES_KEYEXP_256(em_ipsec_mb, key, keystream->state, for_decryption);
    em_wipe(for_decryption, sizeof for_decryption);
}

static void read_with_ipsec_mb(const em_keystream *keystream, const uint8_t *counter, uint8_t *out,
                               size_t size)
{
    /* The library offers CTR only as a job, and takes jobs from one thread at a time. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static IMB_JOB job = {.src = em_keystream_zeros,
                          .key_len_in_bytes = IMB_KEY_256_BYTES,
                          .iv_len_in_bytes = EM_KEYSTREAM_BLOCK_BYTES};
    pthread_mutex_lock(&lock);
    job.enc_keys = keystream->state;
    job.iv = counter;
    job.dst = out;
    job.msg_len_to_cipher_in_bytes = size;
    /* Only a caller's mistake can fail, and going on would use stale bytes as a mask. */
    if (IMB_SUBMIT_CIPHER_BURST_NOCHECK(em_ipsec_mb, &job, 1, IMB_CIPHER_CNTR, IMB_DIR_ENCRYPT,
                                        IMB_KEY_256_BYTES) != 1)
        abort();
    pthread_mutex_unlock(&lock);
}
#endif

void em_keystream_init(em_keystream *keystream, const uint8_t key[EM_KEY_BYTES])
{
    em_keystream_init_with(keystream, key, em_provider_best());
}

void em_keystream_init_with(em_keystream *keystream, const uint8_t key[EM_KEY_BYTES],
                            em_provider provider)
{
    keystream->provider = provider;
#ifdef HAVE_IPSEC_MB
    if (provider == EM_PROVIDER_IPSEC_MB) {
        expand_with_ipsec_mb(keystream, key);
        return;
    }
#endif
    if (AES_set_encrypt_key(key, 8 * EM_KEY_BYTES, (AES_KEY *)keystream->state) != 0)
        abort();
    em_wipe_after_cipher();
}

static void read_part(const em_keystream *keystream, uint64_t stream, uint64_t block, uint8_t *out,
                      size_t size)
{
    uint64_t counter[2] = {htobe64(stream), htobe64(block)};
#ifdef HAVE_IPSEC_MB
    if (keystream->provider == EM_PROVIDER_IPSEC_MB) {
        read_with_ipsec_mb(keystream, (const uint8_t *)counter, out, size);
        return;
    }
#endif
    uint8_t last_block[EM_KEYSTREAM_BLOCK_BYTES];
    unsigned used = 0;
    AES_ctr128_encrypt(em_keystream_zeros, out, size, (const AES_KEY *)keystream->state,
                       (uint8_t *)counter, last_block, &used);
    em_wipe(last_block, sizeof last_block);
    em_wipe_after_cipher();
}

void em_keystream_read(const em_keystream *keystream, uint64_t stream, uint64_t block, void *out,
                       size_t size)
{
    for (uint8_t *next = out; size > 0;) {
        /* ipsec-mb counts in 32 bits, and would repeat the stream rather than carry. */
        uint64_t until_carry = (((uint64_t)1 << 32) - (uint32_t)block) * EM_KEYSTREAM_BLOCK_BYTES;
        size_t part = size < sizeof em_keystream_zeros ? size : sizeof em_keystream_zeros;
        part = part < until_carry ? part : (size_t)until_carry;
        read_part(keystream, stream, block, next, part);
        block += part / EM_KEYSTREAM_BLOCK_BYTES;
        next += part;
        size -= part;
    }
}
