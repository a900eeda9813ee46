#include "net/location.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

size_t em_location_write(char entry[EM_ENTRY_MAX_BYTES], const em_address *address)
{
    memset(entry, 0, EM_HOST_NAME_BYTES);
    gethostname(entry, EM_HOST_NAME_BYTES - 1);
    size_t name_size = strlen(entry) + 1;
    memcpy(entry + name_size, address->bytes, address->size);
    return name_size + address->size;
}

void em_location_read(em_location *location, const char *entry, size_t size)
{
    *location = (em_location){.host = "unknown"};
    size_t name_size = strnlen(entry, size) + 1;
    if (name_size > size || name_size > EM_HOST_NAME_BYTES ||
        size - name_size > EM_ADDRESS_MAX_BYTES)
        return;
    for (size_t i = 0; i < name_size; i++)
        location->host[i] = entry[i] && !isgraph((unsigned char)entry[i]) ? '?' : entry[i];
    location->address.size = size - name_size;
    memcpy(location->address.bytes, entry + name_size, location->address.size);
}
