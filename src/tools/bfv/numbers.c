#include "tools/bfv/numbers.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define LONGEST_WORD 40

enum { BYTES, UTF_16_LITTLE, UTF_16_BIG };

static void advance(em_numbers *numbers)
{
    int previous = numbers->next, first = getc_unlocked(numbers->file);
    numbers->next = first;
    if (numbers->encoding != BYTES && first != EOF) {
        int second = getc_unlocked(numbers->file) & 0xff;
        numbers->next = numbers->encoding == UTF_16_BIG ? first << 8 | second : second << 8 | first;
    }
    if (previous == '\n' || (previous == '\r' && numbers->next != '\n')) {
        numbers->line++;
        numbers->commas = 1;
    }
}

/* A broken mark leaves a character that is then refused. */
static void skip_byte_order_mark(em_numbers *numbers)
{
    int first = numbers->next;
    if (first != 0xef && first != 0xfe && first != 0xff)
        return;
    int second = getc(numbers->file);
    if (first == 0xef ? second != 0xbb || getc(numbers->file) != 0xbf : second != (first ^ 1))
        return;
    numbers->encoding = first == 0xef ? BYTES : first == 0xfe ? UTF_16_BIG : UTF_16_LITTLE;
    advance(numbers);
}

int em_numbers_open(em_numbers *numbers, em_error *error)
{
    numbers->file = strcmp(numbers->path, "-") == 0 ? stdin : fopen(numbers->path, "re");
    if (!numbers->file)
        return em_fail(error, "cannot open '%s': %s", numbers->path, strerror(errno));
    numbers->next = '\n';
    advance(numbers);
    skip_byte_order_mark(numbers);
    return 0;
}

static bool is_comma(int c)
{
    return c == ',' || c == ';';
}

static bool ends_word(int c)
{
    return c == EOF || c == '#' || is_comma(c) || c == ' ' || (c >= '\t' && c <= '\r');
}

static void skip_to_word(em_numbers *numbers)
{
    for (bool comment = false; numbers->next != EOF; advance(numbers)) {
        int c = numbers->next;
        comment = c == '#' || (comment && c != '\n' && c != '\r');
        if (!comment && !ends_word(c))
            return;
        numbers->commas += is_comma(c) && numbers->commas < 2;
    }
}

static int read_number(em_numbers *numbers, int64_t *value, em_error *error)
{
    char word[LONGEST_WORD + 1], *end = NULL;
    size_t length = 0;
    for (; !ends_word(numbers->next) && length < LONGEST_WORD; advance(numbers))
        word[length++] =
            (char)(numbers->next < 0x80 && isprint(numbers->next) ? numbers->next : '?');
    word[length] = '\0';
    *value = strtoll(word, &end, 10);
    if (*end || !ends_word(numbers->next))
        return em_fail(error,
                       "'%s' is not a whole number. Give only integers such as -12, and start "
                       "other lines with #",
                       word);
    if (numbers->commas > 1)
        return em_fail(error, "a value is missing before '%s'. Fill it in", word);
    if (*value < numbers->least || *value > numbers->greatest)
        return em_fail(error,
                       "%s is not from %" PRId64 " to %" PRId64 ". %s --unsigned, or make keys "
                       "with more --plain-bits",
                       word, numbers->least, numbers->greatest,
                       numbers->least < 0 ? "Give" : "Leave out");
    numbers->commas = 0;
    return 0;
}

int64_t em_numbers_read(em_numbers *numbers, int64_t *values, int64_t most, em_error *error)
{
    int64_t count = 0;
    for (skip_to_word(numbers); count < most && numbers->next != EOF; skip_to_word(numbers)) {
        em_error cause;
        if (read_number(numbers, &values[count++], &cause) != 0)
            return em_fail(error, "'%s', line %" PRId64 ": %s", numbers->path, numbers->line,
                           cause.text);
    }
    numbers->taken += count;
    if (ferror(numbers->file))
        return em_fail(error, "cannot read '%s': %s", numbers->path, strerror(errno));
    return numbers->taken ? count : em_fail(error, "'%s' holds no values", numbers->path);
}

double em_numbers_share_read(const em_numbers *numbers)
{
    struct stat status;
    if (numbers->next == EOF)
        return 1;
    if (fstat(fileno(numbers->file), &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return 0;
    return (double)ftello(numbers->file) / (double)status.st_size;
}

void em_numbers_close(em_numbers *numbers)
{
    if (numbers->file)
        fclose(numbers->file);
}
