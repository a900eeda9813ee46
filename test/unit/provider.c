/* ipsec-mb is chosen only if it has AES-NI, passes its self-test and wipes what it uses. The
 * functions here stand in for the library's, so the test runs on any processor. */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../support/check.h"
#include "crypto/provider.h"

#ifdef HAVE_IPSEC_MB
#include <intel-ipsec-mb.h>

static IMB_MGR manager;
static uint64_t missing_features;
static int error_number;

IMB_MGR *alloc_mb_mgr(uint64_t flags)
{
    (void)flags;
    manager.features =
        (IMB_FEATURE_AESNI | IMB_FEATURE_PCLMULQDQ | IMB_FEATURE_VAES | IMB_FEATURE_SAFE_DATA) &
        ~missing_features;
    return &manager;
}

void init_mb_mgr_auto(IMB_MGR *state, IMB_ARCH *arch)
{
    (void)arch;
    state->used_arch = IMB_ARCH_AVX512;
    state->features |= (IMB_FEATURE_SELF_TEST | IMB_FEATURE_SELF_TEST_PASS) & ~missing_features;
}

int imb_get_errno(IMB_MGR *mb_mgr)
{
    (void)mb_mgr;
    return error_number;
}

void free_mb_mgr(IMB_MGR *ptr)
{
    (void)ptr;
}

/* A process chooses once. */
static void expect(uint64_t missing, int error, em_provider provider, const char *reason)
{
    missing_features = missing;
    error_number = error;
    pid_t child = fork();
    if (child == 0) {
        CHECK(em_provider_best() == provider && strstr(em_provider_reason(), reason));
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(void)
{
    expect(0, 0, EM_PROVIDER_IPSEC_MB, "has VAES");
    expect(IMB_FEATURE_VAES, 0, EM_PROVIDER_IPSEC_MB, "has AES-NI");
    expect(IMB_FEATURE_AESNI, 0, EM_PROVIDER_BORINGSSL, "no AES-NI");
    expect(IMB_FEATURE_SELF_TEST_PASS, 0, EM_PROVIDER_BORINGSSL, "self-test");
    expect(0, IMB_ERR_SELFTEST, EM_PROVIDER_BORINGSSL, "self-test");
    expect(IMB_FEATURE_SAFE_DATA, 0, EM_PROVIDER_BORINGSSL, "SAFE_DATA");
    return 0;
}
#else
int main(void)
{
    CHECK(em_provider_best() == EM_PROVIDER_BORINGSSL);
    CHECK(strstr(em_provider_reason(), "no ipsec-mb"));
    return 0;
}
#endif
