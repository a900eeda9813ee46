/* The visitor's side of a port. */
#ifndef EM_NET_PORT_VISIT_H
#define EM_NET_PORT_VISIT_H

#include "net/port/knock.h"
#include "net/port/meeting.h"

/* Returns once the port has answered, which it does only while its owner accepts. On success
 * `meeting` is the caller's to end. */
EM_MUST_CHECK int em_port_visit(const em_port_config *config, const em_port_name *name,
                                const em_waiter *waiter, em_port_meeting *meeting, em_error *error);

#endif
