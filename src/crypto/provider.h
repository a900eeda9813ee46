/* Which library does a cipher. BoringSSL and ipsec-mb do AES, and put the same bytes on the wire.
 * libsodium does AEGIS. */
#ifndef EM_CRYPTO_PROVIDER_H
#define EM_CRYPTO_PROVIDER_H

#include <stdbool.h>

typedef enum { EM_PROVIDER_BORINGSSL, EM_PROVIDER_IPSEC_MB, EM_PROVIDER_LIBSODIUM } em_provider;

/* For AES: ipsec-mb if it was built in, the processor has AES-NI and its self-test passes;
 * otherwise BoringSSL. Thread-safe. */
em_provider em_provider_best(void);

const char *em_provider_name(em_provider provider);

/* Why em_provider_best() chose as it did. */
const char *em_provider_reason(void);

#ifdef HAVE_IPSEC_MB
/* The process's ipsec-mb function table, valid once em_provider_best() has chosen it. Its direct
 * calls are thread-safe; its job calls are not. */
extern struct IMB_MGR *em_ipsec_mb;

bool em_ipsec_mb_uses_vaes(void);
#endif

#endif
