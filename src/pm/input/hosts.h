/* A job's hosts, in the order in which they get ranks. */
#ifndef EM_PM_INPUT_HOSTS_H
#define EM_PM_INPUT_HOSTS_H

#include <stddef.h>

#include "base/error.h"

#define EM_MAX_HOSTS 1000000
#define EM_MAX_HOST_NAME 255
#define EM_MAX_SLOTS 1000000 /* of one entry */
#define EM_MAX_TOTAL_SLOTS 100000000

typedef struct {
    char *name;
    char *user, *binding; /* or NULL */
    int slots;            /* how many ranks it gets in its turn */
    int max_slots;        /* the most that it may get in all, or 0 for any number */
} em_host;

/* It starts zeroed. */
typedef struct {
    em_host *entries;
    size_t count, capacity;
    int slots;
} em_hosts;

/* Appends a copy of `host`, or adds its slots to the last entry if that is the same host. A host
 * with no slots is left out. Fails on an invalid host name, and past the limits. */
EM_MUST_CHECK int em_hosts_add(em_hosts *hosts, const em_host *host, em_error *error);

/* Reads a host's number of slots from `length` characters. */
EM_MUST_CHECK int em_hosts_parse_slots(const char *text, size_t length, int *slots,
                                       em_error *error);

void em_hosts_free(em_hosts *hosts);

#endif
