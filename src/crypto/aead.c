#include "crypto/aead.h"

#include <endian.h>
#include <openssl/aead.h>
#include <stdlib.h>
#include <string.h>

#include "crypto/residue.h"

#define STATE_BYTES sizeof(((em_aead *)0)->state)
_Static_assert(sizeof(EVP_AEAD_CTX) <= STATE_BYTES, "em_aead is too small for BoringSSL");

/* ipsec-mb wipes the registers and stack that it uses; BoringSSL does not. */
#ifdef HAVE_IPSEC_MB
#include <intel-ipsec-mb.h>
_Static_assert(sizeof(struct gcm_key_data) <= STATE_BYTES, "em_aead is too small for ipsec-mb");
#endif

em_nonce em_nonce_from_counter(uint64_t counter)
{
    em_nonce nonce = {{0}};
    counter = htobe64(counter);
    memcpy(nonce.bytes + 4, &counter, sizeof counter);
    return nonce;
}

void em_aead_init(em_aead *aead, const uint8_t key[EM_KEY_BYTES])
{
    em_aead_init_with(aead, key, em_provider_best());
}

void em_aead_init_with(em_aead *aead, const uint8_t key[EM_KEY_BYTES], em_provider provider)
{
    aead->provider = provider;
#ifdef HAVE_IPSEC_MB
    if (provider == EM_PROVIDER_IPSEC_MB) {
        IMB_AES256_GCM_PRE(em_ipsec_mb, key, (struct gcm_key_data *)aead->state);
        return;
    }
#endif
    /* BoringSSL's GCM context owns no heap memory, so wiping it is all the clean-up it needs. */
    if (!EVP_AEAD_CTX_init((EVP_AEAD_CTX *)aead->state, EVP_aead_aes_256_gcm(), key, EM_KEY_BYTES,
                           EM_TAG_BYTES, NULL))
        abort();
    em_wipe_after_cipher();
}

void em_aead_seal(const em_aead *aead, em_nonce nonce, const void *ad, size_t ad_size,
                  const void *in, size_t size, void *out, uint8_t tag[EM_TAG_BYTES])
{
    /* ipsec-mb would silently write nothing, and the caller would send what `out` held before. */
    if ((size > 0 && (!in || !out)) || (ad_size > 0 && !ad))
        abort();
#ifdef HAVE_IPSEC_MB
    if (aead->provider == EM_PROVIDER_IPSEC_MB) {
        struct gcm_context_data context;
        IMB_AES256_GCM_ENC(em_ipsec_mb, (const struct gcm_key_data *)aead->state, &context, out, in,
                           size, nonce.bytes, ad, ad_size, tag, EM_TAG_BYTES);
        return;
    }
#endif
    size_t tag_size;
    /* Only a caller's mistake can fail, and going on could send plaintext. */
    if (!EVP_AEAD_CTX_seal_scatter((const EVP_AEAD_CTX *)aead->state, out, tag, &tag_size,
                                   EM_TAG_BYTES, nonce.bytes, sizeof nonce.bytes, in, size, NULL, 0,
                                   ad, ad_size))
        abort();
    em_wipe_after_cipher();
}

bool em_aead_open(const em_aead *aead, em_nonce nonce, const void *ad, size_t ad_size,
                  const void *in, size_t size, void *out, const uint8_t tag[EM_TAG_BYTES])
{
#ifdef HAVE_IPSEC_MB
    if (aead->provider == EM_PROVIDER_IPSEC_MB) {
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
    bool valid =
        EVP_AEAD_CTX_open_gather((const EVP_AEAD_CTX *)aead->state, out, nonce.bytes,
                                 sizeof nonce.bytes, in, size, tag, EM_TAG_BYTES, ad, ad_size);
    em_wipe_after_cipher();
    return valid;
}
