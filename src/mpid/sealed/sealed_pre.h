/* ch4 wants a slot for the netmod in each of its objects. Ours keeps its state elsewhere, so that
 * an edit never recompiles MPICH. */
#ifndef EM_SEALED_PRE_H
#define EM_SEALED_PRE_H

#include <stdbool.h>

typedef union {
    void *held;                           /* a receive's payload, until it is matched */
    const struct em_concealed *concealed; /* a send's payload if it is concealed, or else NULL */
} MPIDI_SEALED_am_request_t;

typedef char MPIDI_SEALED_request_t;
typedef char MPIDI_SEALED_comm_t;
typedef char MPIDI_SEALED_dt_t;
typedef char MPIDI_SEALED_op_t;
typedef char MPIDI_SEALED_win_t;
typedef char MPIDI_SEALED_addr_t;
typedef char MPIDI_SEALED_part_t;

#endif
