/* The vectors of test/data, and the handshake compiled to draw a recorded ephemeral key. */
#ifndef EM_TEST_VECTORS_H
#define EM_TEST_VECTORS_H

#include "crypto/secret.h"

void draw_recorded_key(void *out, size_t size);

#define em_random draw_recorded_key
#include "protocol/handshake.c" /* NOLINT(bugprone-suspicious-include) */
#undef em_random

#include <libgen.h>

#include "hex.h"

static byte_string recorded_key;

void draw_recorded_key(void *out, size_t size) /* NOLINT(misc-definitions-in-headers) */
{
    CHECK(size == recorded_key.size);
    memcpy(out, recorded_key.at, size);
}

/* Joins the values of all lines with this name. */
static inline byte_string read_vector(const char *file_name, const char *wanted)
{
    char path[4096], name[64], line[1024], hex[1024];
    (void)snprintf(path, sizeof path, "%s/../data/%s", dirname((char[]){__FILE__}), file_name);
    FILE *file = fopen(path, "r");
    CHECK(file);
    byte_string value = {0};
    while (fgets(line, sizeof line, file)) {
        if (sscanf(line, "%63s %1023s", name, hex) == 2 && strcmp(name, wanted) == 0)
            append_hex(&value, hex);
    }
    CHECK(fclose(file) == 0 && value.size > 0);
    return value;
}

#endif
