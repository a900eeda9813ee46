#include "crypto/aead.h"

#include <endian.h>
#include <openssl/aead.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "crypto/aegis.h"
#include "crypto/residue.h"

/* BoringSSL's context lies at the end of the state, so that ipsec-mb's can precede it. */
#define STATE_BYTES sizeof(((em_aead *)0)->state)
#define CONTEXT_OFFSET ((STATE_BYTES - sizeof(EVP_AEAD_CTX)) / 16 * 16)
#define CONTEXT(aead) ((EVP_AEAD_CTX *)((aead)->state + CONTEXT_OFFSET))
_Static_assert(sizeof(EVP_AEAD_CTX) <= STATE_BYTES, "em_aead is too small for BoringSSL");

/* ipsec-mb wipes the registers and stack that it uses; BoringSSL and libsodium do not. */
#ifdef HAVE_IPSEC_MB
#include <intel-ipsec-mb.h>
_Static_assert(sizeof(struct gcm_key_data) <= STATE_BYTES, "em_aead is too small for ipsec-mb");

/* ipsec-mb seals at least as fast as BoringSSL at every size. But without its VAES code, it takes
 * a third longer over long associated data, which is all that a concealed record is. */
#define LONG_AD_BYTES 2048

static bool is_for_ipsec_mb(const em_aead *aead, size_t ad_size)
{
    return aead->provider == EM_PROVIDER_IPSEC_MB &&
           (ad_size < LONG_AD_BYTES || !aead->is_also_for_boringssl);
}
#endif

const char *em_aead_name(em_aead_type type)
{
    static const char *const names[EM_AEAD_TYPES] = {[EM_AES_256_GCM] = "AES-256-GCM",
                                                     [EM_AEGIS_256] = "AEGIS-256",
                                                     [EM_AEGIS_128L] = "AEGIS-128L"};
    return type < EM_AEAD_TYPES ? names[type] : "unknown";
}

em_aead_type em_aead_find(const char *name)
{
    em_aead_type type = 0;
    while (type < EM_AEAD_TYPES && strcasecmp(name, em_aead_name(type)) != 0)
        type++;
    return type;
}

const char *em_aead_obstacle(em_aead_type type)
{
    return type == EM_AES_256_GCM ? NULL : em_aegis_obstacle();
}

em_provider em_aead_provider(em_aead_type type)
{
    return type == EM_AES_256_GCM ? em_provider_best() : EM_PROVIDER_LIBSODIUM;
}

em_nonce em_nonce_from_counter(uint64_t counter)
{
    em_nonce nonce = {{0}};
    counter = htobe64(counter);
    memcpy(nonce.bytes + 4, &counter, sizeof counter);
    return nonce;
}

static void describe(em_aead *aead, em_aead_type type, em_provider provider)
{
    aead->type = (uint8_t)type;
    aead->provider = (uint8_t)provider;
    aead->tag_bytes = (uint8_t)em_aead_tag_bytes(type);
    aead->is_also_for_boringssl = false;
}

void em_aead_init_as(em_aead *aead, const uint8_t key[EM_KEY_BYTES], em_aead_type type)
{
    if (type == EM_AES_256_GCM) {
        em_aead_init(aead, key);
        return;
    }
    if (em_aead_obstacle(type))
        abort();
    describe(aead, type, EM_PROVIDER_LIBSODIUM);
    em_wipe(aead->state, STATE_BYTES); /* it may hold the handshake's key */
    memcpy(aead->state, key, EM_KEY_BYTES);
    em_wipe_after_cipher();
}

void em_aead_init(em_aead *aead, const uint8_t key[EM_KEY_BYTES])
{
    em_aead_init_with(aead, key, em_provider_best());
}

void em_aead_init_with(em_aead *aead, const uint8_t key[EM_KEY_BYTES], em_provider provider)
{
    describe(aead, EM_AES_256_GCM, provider);
#ifdef HAVE_IPSEC_MB
    if (provider == EM_PROVIDER_IPSEC_MB) {
        IMB_AES256_GCM_PRE(em_ipsec_mb, key, (struct gcm_key_data *)aead->state);
        aead->is_also_for_boringssl =
            !em_ipsec_mb_uses_vaes() && sizeof(struct gcm_key_data) <= CONTEXT_OFFSET;
        if (!aead->is_also_for_boringssl)
            return;
    }
#endif
    /* BoringSSL's GCM context owns no heap memory, so wiping it is all the clean-up it needs. */
    if (!EVP_AEAD_CTX_init(CONTEXT(aead), EVP_aead_aes_256_gcm(), key, EM_KEY_BYTES, EM_TAG_BYTES,
                           NULL))
        abort();
    em_wipe_after_cipher();
}

void em_aead_seal(const em_aead *aead, em_nonce nonce, const void *ad, size_t ad_size,
                  const void *in, size_t size, void *out, uint8_t *tag)
{
    /* ipsec-mb would silently write nothing, and the caller would send what `out` held before. */
    if ((size > 0 && (!in || !out)) || (ad_size > 0 && !ad))
        abort();
#ifdef HAVE_IPSEC_MB
    if (is_for_ipsec_mb(aead, ad_size)) {
        struct gcm_context_data context;
        IMB_AES256_GCM_ENC(em_ipsec_mb, (const struct gcm_key_data *)aead->state, &context, out, in,
                           size, nonce.bytes, ad, ad_size, tag, EM_TAG_BYTES);
        return;
    }
#endif
#ifdef HAVE_LIBSODIUM
    if (aead->provider == EM_PROVIDER_LIBSODIUM) {
        em_aegis_seal(aead, nonce, ad, ad_size, in, size, out, tag);
        em_wipe_after_cipher();
        return;
    }
#endif
    size_t tag_size;
    /* Only a caller's mistake can fail, and going on could send plaintext. */
    if (!EVP_AEAD_CTX_seal_scatter(CONTEXT(aead), out, tag, &tag_size, EM_TAG_BYTES, nonce.bytes,
                                   sizeof nonce.bytes, in, size, NULL, 0, ad, ad_size))
        abort();
    em_wipe_after_cipher();
}

bool em_aead_open(const em_aead *aead, em_nonce nonce, const void *ad, size_t ad_size,
                  const void *in, size_t size, void *out, const uint8_t *tag)
{
#ifdef HAVE_IPSEC_MB
    if (is_for_ipsec_mb(aead, ad_size)) {
        /* ipsec-mb only computes the tag. Starting from its opposite makes a refused call fail. */
        uint8_t computed[EM_TAG_BYTES];
        for (int i = 0; i < EM_TAG_BYTES; i++)
            computed[i] = (uint8_t)~tag[i];
        struct gcm_context_data context;
        IMB_AES256_GCM_DEC(em_ipsec_mb, (const struct gcm_key_data *)aead->state, &context, out, in,
                           size, nonce.bytes, ad, ad_size, computed, EM_TAG_BYTES);
        if (em_secret_equal(computed, tag, EM_TAG_BYTES))
            return true;
        em_wipe(computed, sizeof computed);
        em_wipe(out, size);
        return false;
    }
#endif
#ifdef HAVE_LIBSODIUM
    if (aead->provider == EM_PROVIDER_LIBSODIUM) {
        bool valid = em_aegis_open(aead, nonce, ad, ad_size, in, size, out, tag);
        em_wipe_after_cipher();
        return valid;
    }
#endif
    bool valid = EVP_AEAD_CTX_open_gather(CONTEXT(aead), out, nonce.bytes, sizeof nonce.bytes, in,
                                          size, tag, EM_TAG_BYTES, ad, ad_size);
    em_wipe_after_cipher();
    return valid;
}
