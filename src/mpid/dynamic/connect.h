/* The bridge of two roots that meet at a port. */
#ifndef EM_DYNAMIC_CONNECT_H
#define EM_DYNAMIC_CONNECT_H

#include "mpid/dynamic/intercomm.h"
#include "mpid/dynamic/patience.h"

/* The caller sets the first four fields, and `base`'s `open` and `error_class`. */
typedef struct {
    em_bridge base;
    const char *port;
    em_patience patience; /* until the two have met */
    bool has_whole_job;   /* so no rank of this job is left to visit */

    bool has_met;
    em_port_meeting meeting;
    uint8_t *mask_key;
} em_port_bridge;

/* For `open`, in the port's owner and in its visitor. */
int em_await_visitor(em_bridge *bridge, em_error *error);
int em_visit_port(em_bridge *bridge, em_error *error);

/* As em_introduce. It ends the meeting. */
int em_introduce_at_port(MPIR_Comm *comm, int root, em_port_bridge *bridge, MPIR_Comm **made);

/* A refused visitor fails an accept only if it leaves nobody who could still be admitted. This says
 * that there may be other jobs in the family. */
void em_note_relatives(void);

#endif
