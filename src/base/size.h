/* Sizes as people write them. */
#ifndef EM_BASE_SIZE_H
#define EM_BASE_SIZE_H

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Reads a whole number of bytes with an optional unit, such as 100, 64K, "4 MiB" or 1gb. Units are
 * powers of 1024. Returns false if `text` is anything else. A size that does not fit reads as
 * SIZE_MAX, so the caller's own limit refuses it. */
static inline bool em_parse_size(const char *text, size_t *bytes)
{
    static const struct {
        const char *name;
        int shift;
    } units[] = {{"", 0},    {"B", 0},    {"K", 10}, {"KB", 10}, {"KiB", 10}, {"M", 20},
                 {"MB", 20}, {"MiB", 20}, {"G", 30}, {"GB", 30}, {"GiB", 30}};
    text += strspn(text, " ");
    if (!isdigit((unsigned char)*text))
        return false;
    char *unit = NULL;
    unsigned long long number = strtoull(text, &unit, 10);
    unit += strspn(unit, " ");
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        if (strcasecmp(unit, units[i].name) == 0) {
            *bytes = number > SIZE_MAX >> units[i].shift ? SIZE_MAX : number << units[i].shift;
            return true;
        }
    }
    return false;
}

#endif
