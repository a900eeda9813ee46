/* What the parsers of text that people write share. An error's text leaves it to the caller to say
 * where the input came from. */
#ifndef EM_BASE_TEXT_H
#define EM_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

#define EM_TEXT_MAX_BYTES ((size_t)64 << 20)
#define EM_BLANKS " \t\f\v"

/* Turns a file's bytes into a string whose lines end in \n. UTF-16 needs its byte order mark.
 * Returns NULL if they are not text, or too many. Free the result. */
char *em_text_decode(const char *bytes, size_t size, em_error *error);

/* Returns false unless the `length` characters are decimal digits for a number up to `max`. */
bool em_text_number(const char *text, size_t length, int max, int *number);

/* Unlike tolower, it is the same in every locale. */
static inline char em_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Copies `text` in lower case, and returns its length. */
size_t em_fold_case(char *folded, const char *text);

/* Puts "line N: " in front of `error`'s text, and returns -1. */
int em_fail_on_line(em_error *error, int line);

/* For "%.*s": as much of a word as a message should quote. */
static inline int em_quoted_length(size_t length)
{
    return length < 60 ? (int)length : 60;
}

#endif
