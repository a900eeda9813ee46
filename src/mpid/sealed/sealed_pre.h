/* ch4 wants a slot for the netmod in each of its objects. Ours keeps its state elsewhere, so that
 * an edit never recompiles MPICH. */
#ifndef EM_SEALED_PRE_H
#define EM_SEALED_PRE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    void *held; /* an unmatched message's payload: see receive.c */
} MPIDI_SEALED_am_request_t;

typedef char MPIDI_SEALED_request_t;
typedef char MPIDI_SEALED_comm_t;
typedef char MPIDI_SEALED_dt_t;
typedef char MPIDI_SEALED_op_t;
typedef char MPIDI_SEALED_win_t;
typedef char MPIDI_SEALED_addr_t;
typedef char MPIDI_SEALED_part_t;

/* Hooks that patches/ calls. */

/* A progress call found nothing to do. */
void em_idle(void);

/* A message found no receive. Returns true if the backlog has taken it. */
bool em_backlog_takes(const void *header, const void *payload, uint32_t attributes);

/* Moves the backlog's first match, if any, to MPICH's queue of unexpected messages. */
void em_backlog_release(int source, int tag, int context);

/* Returns true if the communicator's destruction has been put off. */
bool em_destroys_later(MPIR_Comm *comm);

/* A one-sided call is about to be sent. Waits if too many before it are `unacknowledged`. */
void em_pace_one_sided(MPIR_cc_t *unacknowledged);

/* On-node sends that wait for room: see postponed.c. `rank` is in the world. */
struct MPIDI_POSIX_am_request_header;
bool em_postponed_precedes(int rank);
void em_postponed_add(struct MPIDI_POSIX_am_request_header *send);
void em_postponed_remove(struct MPIDI_POSIX_am_request_header *send);
void em_postponed_pass_over(struct MPIDI_POSIX_am_request_header *send);
/* Shows that a send has left, where its address cannot: a new one may have the same. */
unsigned em_postponed_removals(void);

/* The MPI error for spawn, connect and accept. */
int em_refuse_dynamic_processes(void);

#endif
