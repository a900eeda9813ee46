/* The ports that this process has open. Any thread may use any of them. */
#ifndef EM_DYNAMIC_PORTS_H
#define EM_DYNAMIC_PORTS_H

#include "net/port/port.h"

em_port_config em_own_port_config(void);

/* Returns em_fail() unless `text` is a port's name. */
EM_MUST_CHECK int em_ports_read_name(em_port_name *name, const char *text, em_error *error);

EM_MUST_CHECK int em_ports_open(char name[EM_PORT_NAME_BYTES], em_error *error);

/* Returns false if this process has no such port. */
bool em_ports_close(const char *name);
void em_ports_close_all(void);

/* Waits for a visitor that is admitted or refused, and returns that news, or em_fail(). */
int em_ports_await(const char *name, const em_waiter *waiter, em_port_meeting *meeting,
                   em_error *error);

#endif
