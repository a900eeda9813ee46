/* A rank's entry in the launcher's directory: its host's name, a zero byte and its address. */
#ifndef EM_NET_LOCATION_H
#define EM_NET_LOCATION_H

#include "net/wire.h"

#define EM_HOST_NAME_BYTES 65
#define EM_ENTRY_MAX_BYTES (EM_HOST_NAME_BYTES + EM_ADDRESS_MAX_BYTES)

typedef struct {
    em_address address;
    char host[EM_HOST_NAME_BYTES];
} em_location;

/* Writes the entry for `address` on this host, and returns its size. */
size_t em_location_write(char entry[EM_ENTRY_MAX_BYTES], const em_address *address);

/* `entry` may be forged. A malformed one gives an empty address, and the name is safe to print. */
void em_location_read(em_location *location, const char *entry, size_t size);

#endif
