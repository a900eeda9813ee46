/* BoringSSL looks for its allocator hooks through weak symbols. Left visible, they would be
 * imports, and a program with its own BoringSSL would supply the allocator that holds our keys.
 * Hidden, they stay null. */
#define KEEP_NULL(symbol) __asm__(".weak " #symbol "\n.hidden " #symbol)

KEEP_NULL(OPENSSL_memory_alloc);
KEEP_NULL(OPENSSL_memory_free);
KEEP_NULL(OPENSSL_memory_get_size);
KEEP_NULL(sdallocx);
