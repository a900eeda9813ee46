/* Whole numbers in a text file of any length. Blanks, line ends, commas or semicolons part them,
 * and a lone # starts a comment. Functions that take an `error` return -1 with the cause. */
#ifndef EM_TOOLS_BFV_NUMBERS_H
#define EM_TOOLS_BFV_NUMBERS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

typedef struct {
    const char *path;
    int64_t least, greatest;

    FILE *file;
    int encoding;
    int next; /* the character that is to be looked at */
    bool line_has_value;
    int64_t line, taken;
} em_numbers;

/* The caller sets the first three members. The path - is standard input. */
EM_MUST_CHECK int em_numbers_open(em_numbers *numbers, em_error *error);

/* Returns how many it read: fewer than `most` only at the end. An empty file is an error. */
int64_t em_numbers_read(em_numbers *numbers, int64_t *values, int64_t most, em_error *error);

/* The part of the file that has been read, or 0 if that is unknown. */
double em_numbers_share_read(const em_numbers *numbers);

void em_numbers_close(em_numbers *numbers);

#endif
