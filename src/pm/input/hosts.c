#include "pm/input/hosts.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "._-@"

/* A launcher would take a leading dash for an option, and a shell may read the rest. */
static bool is_plain_word(const char *word)
{
    return word[0] && word[0] != '-' && !word[strspn(word, NAME_CHARACTERS)];
}

static bool is_ipv6_address(const char *name)
{
    char address[EM_MAX_HOST_NAME + 1];
    struct in6_addr unused;
    size_t length = strcspn(name, "%");
    (void)snprintf(address, sizeof address, "%.*s", (int)length, name);
    return inet_pton(AF_INET6, address, &unused) == 1 &&
           (!name[length] || is_plain_word(name + length + 1));
}

static int check_names(const em_host *host, em_error *error)
{
    const char *name = host->name;
    if (strlen(name) > EM_MAX_HOST_NAME)
        return em_fail(error, "the host name '%.60s...' has more than %d characters", name,
                       EM_MAX_HOST_NAME);
    if (!is_ipv6_address(name) && (!is_plain_word(name) || !name[strspn(name, DIGITS)]))
        return em_fail(error,
                       "'%.60s' is not a host's name or address. Write NAME, NAME:COUNT or "
                       "[IPV6-ADDRESS]:COUNT, in ASCII",
                       name);
    if (host->user && !is_plain_word(host->user))
        return em_fail(error, "'%.60s' is not a user's name", host->user);
    return 0;
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* A repeated name that gives no user or binding keeps the one before it. */
static bool continues(const em_host *last, const em_host *next)
{
    return same_text(last->name, next->name) &&
           (!next->user || same_text(last->user, next->user)) &&
           (!next->binding || same_text(last->binding, next->binding)) &&
           (last->max_slots == 0) == (next->max_slots == 0) &&
           last->max_slots + next->max_slots <= EM_MAX_TOTAL_SLOTS;
}

static bool copy_text(char **text)
{
    return !*text || (*text = strdup(*text));
}

static int append(em_hosts *hosts, const em_host *host, em_error *error)
{
    if (hosts->count == EM_MAX_HOSTS)
        return em_fail(error, "there are more than %d hosts", EM_MAX_HOSTS);
    if (!hosts->entries || hosts->count == hosts->capacity) {
        size_t capacity = 2 * hosts->capacity + 16;
        em_host *entries = realloc(hosts->entries, capacity * sizeof *entries);
        if (!entries)
            return em_fail(error, "out of memory");
        hosts->entries = entries;
        hosts->capacity = capacity;
    }
    em_host *copy = &hosts->entries[hosts->count++];
    *copy = *host;
    int copied = copy_text(&copy->name) + copy_text(&copy->user) + copy_text(&copy->binding);
    return copied == 3 ? 0 : em_fail(error, "out of memory");
}

int em_hosts_add(em_hosts *hosts, const em_host *host, em_error *error)
{
    if (check_names(host, error))
        return -1;
    if (host->slots == 0)
        return 0;
    if (host->slots > EM_MAX_TOTAL_SLOTS - hosts->slots)
        return em_fail(error, "there are more than %d slots", EM_MAX_TOTAL_SLOTS);
    hosts->slots += host->slots;
    em_host *last = hosts->count ? &hosts->entries[hosts->count - 1] : NULL;
    if (!last || !continues(last, host))
        return append(hosts, host, error);
    last->slots += host->slots;
    last->max_slots += host->max_slots;
    return 0;
}

int em_hosts_parse_slots(const char *text, size_t length, int *slots, em_error *error)
{
    if (em_text_number(text, length, EM_MAX_SLOTS, slots))
        return 0;
    return em_fail(error, "the count '%.*s' is not a whole number from 0 to %d",
                   em_quoted_length(length), text, EM_MAX_SLOTS);
}

void em_hosts_free(em_hosts *hosts)
{
    for (size_t i = 0; i < hosts->count; i++) {
        free(hosts->entries[i].name);
        free(hosts->entries[i].user);
        free(hosts->entries[i].binding);
    }
    free(hosts->entries);
    *hosts = (em_hosts){0};
}
