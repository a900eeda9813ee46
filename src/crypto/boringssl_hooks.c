/* BoringSSL looks for its allocator hooks through weak symbols. Left visible, they would be
 * imports, and a program with its own BoringSSL would supply the allocator that holds our keys.
 * One hidden reference to each keeps it null. */
#define KEEP_NULL(symbol)                                                                          \
    __attribute__((weak, visibility("hidden"))) void symbol(void);                                 \
    __attribute__((used)) static void (*const refer_to_##symbol)(void) = symbol

KEEP_NULL(OPENSSL_memory_alloc);
KEEP_NULL(OPENSSL_memory_free);
KEEP_NULL(OPENSSL_memory_get_size);
KEEP_NULL(sdallocx);
