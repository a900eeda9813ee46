/* A port's name, which holds no secret:
 *
 *   empich-1:ID:FAMILY:PORT:IP,IP,...
 *
 * ID is random. FAMILY lets a job see whether it has the opener's family key. Both are in hex. */
#ifndef EM_NET_PORT_NAME_H
#define EM_NET_PORT_NAME_H

#include "net/wire.h"

#define EM_PORT_NAME_BYTES 256 /* with the zero byte */
#define EM_PORT_ID_BYTES 8
#define EM_FAMILY_MARK_BYTES 4

typedef struct {
    uint8_t id[EM_PORT_ID_BYTES];
    uint8_t family_mark[EM_FAMILY_MARK_BYTES];
    em_address address; /* of the tcp wire's form */
} em_port_name;

/* Leaves out the IP addresses that do not fit. */
void em_port_name_write(const em_port_name *name, char text[EM_PORT_NAME_BYTES]);

/* White space around the name and a byte order mark are skipped, as it often comes from a file. */
EM_MUST_CHECK bool em_port_name_read(em_port_name *name, const char *text);

#endif
