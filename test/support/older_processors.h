/* Makes ipsec-mb run the code that it has for processors without VAES. */
#ifndef EM_TEST_OLDER_PROCESSORS_H
#define EM_TEST_OLDER_PROCESSORS_H

#include "crypto/provider.h"

#ifdef HAVE_IPSEC_MB
#define NO_COMPAT_IMB_API_053
#include <intel-ipsec-mb.h>

#include "check.h"

/* Calls `check` under each older kind of code that this processor can run. */
static inline void as_older_processors(void (*check)(void))
{
    if (em_provider_best() != EM_PROVIDER_IPSEC_MB)
        return;
    static const struct {
        uint64_t needs;
        void (*start)(IMB_MGR *);
    } kinds[] = {{IMB_FEATURE_AVX2, init_mb_mgr_avx2}, {IMB_FEATURE_SSE4_2, init_mb_mgr_sse}};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (!(em_ipsec_mb->features & kinds[i].needs))
            continue;
        kinds[i].start(em_ipsec_mb);
        CHECK(!em_ipsec_mb_uses_vaes());
        check();
    }
    init_mb_mgr_auto(em_ipsec_mb, NULL);
}
#else
static inline void as_older_processors(void (*check)(void))
{
    (void)check;
}
#endif

#endif
