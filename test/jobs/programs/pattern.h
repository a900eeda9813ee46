/* Payloads that show a misplaced, stale or missing byte, and a check that ends the job. */
#ifndef EM_TEST_PATTERN_H
#define EM_TEST_PATTERN_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition) expect(condition, #condition, __func__, __LINE__)

static inline void expect(bool holds, const char *text, const char *function, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s, line %d: failed: %s\n", function, line, text);
    MPI_Abort(MPI_COMM_WORLD, 3);
    abort();
}

static inline uint8_t pattern_byte(size_t index, int seed)
{
    return (uint8_t)(index + (index >> 8) * 7 + (index >> 16) * 13 + (size_t)seed * 31);
}

static inline uint8_t *pattern_new(size_t size, int seed)
{
    uint8_t *bytes = malloc(size + 1);
    EXPECT(bytes != NULL);
    for (size_t i = 0; i <= size; i++)
        bytes[i] = pattern_byte(i, seed);
    return bytes;
}

static inline bool has_pattern(const uint8_t *bytes, size_t size, int seed)
{
    uint8_t difference = 0;
    for (size_t i = 0; i < size; i++)
        difference |= bytes[i] ^ pattern_byte(i, seed);
    return difference == 0;
}

/* A line of /proc/self/status, such as "VmHWM:", in KiB. */
static inline long status_kib(const char *label)
{
    char line[256];
    long kib = -1;
    FILE *status = fopen("/proc/self/status", "r");
    EXPECT(status != NULL);
    while (fgets(line, sizeof line, status)) {
        if (strncmp(line, label, strlen(label)) == 0)
            kib = strtol(line + strlen(label), NULL, 10);
    }
    fclose(status);
    return kib;
}

#endif
