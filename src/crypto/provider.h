/* Which library does bulk AES. Both put the same bytes on the wire. */
#ifndef EM_CRYPTO_PROVIDER_H
#define EM_CRYPTO_PROVIDER_H

typedef enum { EM_PROVIDER_BORINGSSL, EM_PROVIDER_IPSEC_MB } em_provider;

/* ipsec-mb if it was built in, the processor has VAES and its self-test passes; otherwise
 * BoringSSL. Thread-safe. */
em_provider em_provider_best(void);

const char *em_provider_name(em_provider provider);

/* Why em_provider_best() chose as it did. */
const char *em_provider_reason(void);

#ifdef HAVE_IPSEC_MB
/* The process's ipsec-mb function table, valid once em_provider_best() has chosen it. Its direct
 * calls are thread-safe; its job calls are not. */
extern struct IMB_MGR *em_ipsec_mb;
#endif

#endif
