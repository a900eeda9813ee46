#include "net/port/name.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/bytes.h"
#include "base/hex.h"
#include "net/tcp/address.h"

#define PREFIX "empich-1:"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define WHITE_SPACE " \t\r\n"
#define MAPPED_PREFIX "::ffff:"

void em_port_name_write(const em_port_name *name, char text[EM_PORT_NAME_BYTES])
{
    char *end = em_hex_encode(stpcpy(text, PREFIX), name->id, sizeof name->id);
    end = em_hex_encode(stpcpy(end, ":"), name->family_mark, sizeof name->family_mark);
    end += sprintf(end, ":%u", (unsigned)em_load_le(name->address.bytes, EM_TCP_PORT_BYTES));
    for (size_t at = EM_TCP_PORT_BYTES; at < name->address.size; at += EM_TCP_IP_BYTES) {
        char ip[INET6_ADDRSTRLEN];
        inet_ntop(AF_INET6, name->address.bytes + at, ip, sizeof ip);
        const char *shown = strchr(ip, '.') ? strrchr(ip, ':') + 1 : ip;
        if (end + 1 + strlen(shown) < text + EM_PORT_NAME_BYTES)
            end = stpcpy(stpcpy(end, at == EM_TCP_PORT_BYTES ? ":" : ","), shown);
    }
}

static bool read_hex(char **rest, uint8_t *bytes, size_t size)
{
    const char *field = strsep(rest, ":");
    return *rest && em_hex_decode(bytes, size, field, strlen(field));
}

static bool read_address(char *text, em_address *address)
{
    char *ips;
    unsigned long port = strtoul(text, &ips, 10);
    if (port == 0 || port > UINT16_MAX || *ips++ != ':')
        return false;
    em_store_le(address->bytes, port, EM_TCP_PORT_BYTES);
    address->size = EM_TCP_PORT_BYTES;
    for (int count = 0; ips; count++, address->size += EM_TCP_IP_BYTES) {
        char mapped[sizeof MAPPED_PREFIX + EM_PORT_NAME_BYTES];
        const char *ip = strsep(&ips, ",");
        snprintf(mapped, sizeof mapped, "%s%s", strchr(ip, '.') ? MAPPED_PREFIX : "", ip);
        if (count == EM_OFFERED_IPS_MAX ||
            inet_pton(AF_INET6, mapped, address->bytes + address->size) != 1)
            return false;
    }
    return true;
}

bool em_port_name_read(em_port_name *name, const char *text)
{
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    text += strspn(text, WHITE_SPACE);
    size_t length = strcspn(text, WHITE_SPACE);
    if (length >= EM_PORT_NAME_BYTES || text[length + strspn(text + length, WHITE_SPACE)] ||
        strncasecmp(text, PREFIX, strlen(PREFIX)) != 0)
        return false;
    char copy[EM_PORT_NAME_BYTES] = "", *rest = copy + strlen(PREFIX);
    memcpy(copy, text, length);
    return read_hex(&rest, name->id, sizeof name->id) &&
           read_hex(&rest, name->family_mark, sizeof name->family_mark) &&
           read_address(rest, &name->address);
}
