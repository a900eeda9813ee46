/* How public keys cross a launcher: mpiexec's in the ticket, and each proxy's in a line on the
 * launcher's standard output, its announcement:
 *
 *   empich-proxy-key <proxy id> <key as text>
 *
 * Neither key ever crosses our own connections. So where the launcher or MUNGE encrypts them, they
 * are a shared secret too, which a quantum computer could not learn from the handshake. */
#ifndef EM_PM_PUBLIC_KEY_H
#define EM_PM_PUBLIC_KEY_H

#include "keys/munge.h"
#include "pm/ticket.h"

#define EM_MPIEXEC_ID UINT32_MAX
#define EM_ANNOUNCEMENT_MARK "empich-proxy-key "
#define EM_KEY_TEXT_BYTES EM_CREDENTIAL_MAX_BYTES

/* Turn the key of proxy `id`, or of EM_MPIEXEC_ID, into text and back, as the ticket's trust says.
 */
EM_MUST_CHECK int em_public_key_write(char text[EM_KEY_TEXT_BYTES], const em_ticket *ticket,
                                      uint32_t id, const uint8_t key[EM_PUBLIC_KEY_BYTES],
                                      em_error *error);
EM_MUST_CHECK int em_public_key_read(uint8_t key[EM_PUBLIC_KEY_BYTES], const em_ticket *ticket,
                                     uint32_t id, const char *text, em_error *error);

/* Separates announcements from whatever else one launcher prints. It starts with `size` 0. */
typedef struct {
    void (*on_key)(uint32_t proxy_id, const char *text);
    void (*on_output)(const char *bytes, size_t size);
    size_t size;
    char held[sizeof EM_ANNOUNCEMENT_MARK + 16 + EM_KEY_TEXT_BYTES];
} em_announcement_filter;

/* Holds back only what may still become an announcement. */
void em_announcement_filter_feed(em_announcement_filter *filter, const char *bytes, size_t size);

/* At the end of the output: passes on what is held. */
void em_announcement_filter_flush(em_announcement_filter *filter);

#endif
