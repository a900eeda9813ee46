#include "crypto/kdf.h"

#include <openssl/curve25519.h>
#include <openssl/digest.h>
#include <openssl/hkdf.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

void em_hash(uint8_t out[EM_HASH_BYTES], const void *first, size_t first_size, const void *second,
             size_t second_size)
{
    SHA256_CTX context;
    SHA256_Init(&context);
    SHA256_Update(&context, first, first_size);
    SHA256_Update(&context, second, second_size);
    SHA256_Final(out, &context);
    em_wipe(&context, sizeof context);
    em_wipe_stack();
}

void em_hkdf(uint8_t *out, size_t out_size, const uint8_t salt[EM_HASH_BYTES], const void *input,
             size_t input_size)
{
    if (!HKDF(out, out_size, EVP_sha256(), input, input_size, salt, EM_HASH_BYTES, NULL, 0))
        abort();
    em_wipe_stack();
}

void em_derive_key(uint8_t out[EM_KEY_BYTES], const uint8_t key[EM_KEY_BYTES], const char *label,
                   const void *context, size_t context_size)
{
    uint8_t info[256];
    size_t label_size = strlen(label) + 1;
    if (label_size + context_size > sizeof info)
        abort();
    memcpy(info, label, label_size);
    if (context_size > 0)
        memcpy(info + label_size, context, context_size);
    if (!HKDF_expand(out, EM_KEY_BYTES, EVP_sha256(), key, EM_KEY_BYTES, info,
                     label_size + context_size))
        abort();
    em_wipe(info, sizeof info);
    em_wipe_stack();
}

void em_public_key(uint8_t out[EM_PUBLIC_KEY_BYTES], const uint8_t private_key[EM_KEY_BYTES])
{
    X25519_public_from_private(out, private_key);
    em_wipe_stack();
}

bool em_shared_secret(uint8_t out[EM_KEY_BYTES], const uint8_t private_key[EM_KEY_BYTES],
                      const uint8_t public_key[EM_PUBLIC_KEY_BYTES])
{
    bool valid = X25519(out, private_key, public_key);
    em_wipe_stack();
    return valid;
}
