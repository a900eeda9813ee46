/* An open port. Anyone may connect to it, so a visitor that has not proved itself gets limited
 * room, and its failure ends nothing. Visitors wait in the kernel's queue between calls. */
#ifndef EM_NET_PORT_PORT_H
#define EM_NET_PORT_PORT_H

#include "net/port/knock.h"
#include "net/port/meeting.h"

#define EM_VISITORS_MAX 64

typedef struct em_port em_port;

/* The pointers in `config` must stay valid. Returns NULL on failure. */
em_port *em_port_open(const em_port_config *config, em_port_name *name, em_error *error);
void em_port_close(em_port *port);

typedef enum { EM_PORT_IDLE, EM_PORT_REFUSED, EM_PORT_ADMITTED } em_port_news;

/* Does what can be done without blocking. An admitted visitor's `meeting` is the caller's to end. A
 * refusal is of a visitor that knew the port's name, and had none of its keys. */
em_port_news em_port_serve(em_port *port, em_port_meeting *meeting);

/* Says what to wait for before the next call, and returns the count. */
int em_port_sources(const em_port *port, struct pollfd sources[EM_VISITORS_MAX + 1]);

#endif
