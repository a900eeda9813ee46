/* The failures that end a job, and the ban on sealing or opening afterwards. */
#ifndef EM_NET_FAILURE_H
#define EM_NET_FAILURE_H

#include "net/state.h"

/* Why this process may seal and open nothing more, or NULL. A forked child would repeat its
 * parent's nonces, and an exit handler after a failure would read on past the bad record. */
extern const char *em_net_forbidden;

void em_net_forbid_in_children(void);
_Noreturn void em_net_refuse_use(void);

static inline void em_net_check_usable(void)
{
    if (em_net_forbidden)
        em_net_refuse_use();
}

typedef struct {
    char text[48 + EM_HOST_NAME_BYTES];
} em_rank_name;

void em_net_locate(const em_net *net, em_peer_id id, em_location *location);

/* "rank R on host H", or "rank R of another job on host H" */
em_rank_name em_name_rank(const em_net *net, em_peer_id id);
em_rank_name em_name_own_rank(const em_net *net);

/* Not for the service thread. */
_Noreturn void em_net_fail(const em_net *net, const char *format, ...) EM_PRINTF(2);

/* On the service thread these end only that thread, and hold the failure for the last of them. */
_Noreturn void em_net_fail_for_memory(em_net *net);
_Noreturn void em_peer_fail_forged(const em_peer *peer);
_Noreturn void em_peer_fail_lost(const em_peer *peer, int error_number);
_Noreturn void em_net_report_held_failure(em_net *net);

/* malloc, or the end of the job. */
void *em_net_alloc(em_net *net, size_t size);

#endif
