#include "crypto/provider.h"

#include <openssl/crypto.h>
#include <pthread.h>

static em_provider best = EM_PROVIDER_BORINGSSL;
static const char *reason = "this build has no ipsec-mb";

#ifdef HAVE_IPSEC_MB
#include <intel-ipsec-mb.h>

IMB_MGR *em_ipsec_mb;

/* Returns why ipsec-mb is not to be used, or NULL once `manager` is ready. */
static const char *start_ipsec_mb(IMB_MGR *manager)
{
    if (!manager)
        return "there was no memory for ipsec-mb";
    if (!(manager->features & IMB_FEATURE_AESNI) || !(manager->features & IMB_FEATURE_PCLMULQDQ))
        return "the processor has no AES-NI, which ipsec-mb needs";
    init_mb_mgr_auto(manager, NULL);
    if (imb_get_errno(manager) != 0 || !(manager->features & IMB_FEATURE_SELF_TEST_PASS))
        return "ipsec-mb did not pass its self-test; install it again";
    if (!(manager->features & IMB_FEATURE_SAFE_DATA))
        return "ipsec-mb was built without SAFE_DATA, and would leave keys in core dumps";
    return NULL;
}

/* Version 1.3 has such code only for AVX-512. */
bool em_ipsec_mb_uses_vaes(void)
{
    return (em_ipsec_mb->features & IMB_FEATURE_VAES) && em_ipsec_mb->used_arch == IMB_ARCH_AVX512;
}

static void consider_ipsec_mb(void)
{
    IMB_MGR *manager = alloc_mb_mgr(0);
    reason = start_ipsec_mb(manager);
    if (reason) {
        free_mb_mgr(manager);
        return;
    }
    em_ipsec_mb = manager;
    best = EM_PROVIDER_IPSEC_MB;
    reason = em_ipsec_mb_uses_vaes() ? "the processor has VAES" : "the processor has AES-NI";
}
#endif

static void choose(void)
{
    CRYPTO_library_init();
#ifdef HAVE_IPSEC_MB
    consider_ipsec_mb();
#endif
}

em_provider em_provider_best(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    return best;
}

const char *em_provider_name(em_provider provider)
{
    static const char *const names[] = {[EM_PROVIDER_BORINGSSL] = "BoringSSL",
                                        [EM_PROVIDER_IPSEC_MB] = "ipsec-mb",
                                        [EM_PROVIDER_LIBSODIUM] = "libsodium"};
    return names[provider];
}

const char *em_provider_reason(void)
{
    em_provider_best();
    return reason;
}
