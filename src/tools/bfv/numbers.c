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
    if (previous == '\n' || (previous == '\r' && numbers->next != '\n'))
        numbers->line++;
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

static bool is_line_end(int c)
{
    return c == '\n' || c == '\r' || c == EOF;
}

static bool ends_word(int c)
{
    return is_line_end(c) || is_comma(c) || c == ' ' || (c >= '\t' && c <= '\r');
}

/* Stops at a word or the line's end, and returns the number of commas, up to 2. */
static int skip_gap(em_numbers *numbers)
{
    int commas = 0;
    for (; ends_word(numbers->next) && !is_line_end(numbers->next); advance(numbers))
        commas += is_comma(numbers->next) && commas < 2;
    return commas;
}

static void read_word(em_numbers *numbers, char word[LONGEST_WORD + 1])
{
    size_t length = 0;
    for (; !ends_word(numbers->next) && length < LONGEST_WORD; advance(numbers)) {
        int c = numbers->next;
        word[length++] = (char)(c < 0x80 && isprint(c) ? c : '?');
    }
    word[length] = '\0';
}

static int convert(const em_numbers *numbers, const char *word, int64_t *value, em_error *error)
{
    char *end = NULL;
    *value = strtoll(word, &end, 10);
    if (end == word || (*end && strcmp(end, ".0") != 0) || !ends_word(numbers->next))
        return em_fail(error,
                       "'%s' is not a whole number. Give only integers such as -12, and start "
                       "other lines with '# '",
                       word);
    if (*value < numbers->least || *value > numbers->greatest)
        return em_fail(error,
                       "%s is not from %" PRId64 " to %" PRId64 ". %s --unsigned, or make keys "
                       "with more --plain-bits",
                       word, numbers->least, numbers->greatest,
                       numbers->least < 0 ? "Give" : "Leave out");
    return 0;
}

/* Returns 1 for a value, 0 at the end of a line, or -1. An empty cell is refused, since every later
 * value would land in the wrong slot. A spreadsheet's #N/A is no comment for the same reason. */
static int read_item(em_numbers *numbers, int64_t *value, em_error *error)
{
    char word[LONGEST_WORD + 1];
    int commas = skip_gap(numbers);
    read_word(numbers, word);
    bool is_value = *word && strcmp(word, "#") != 0;
    bool between_values = is_value && numbers->line_has_value;
    if (commas > between_values && (is_value || numbers->line_has_value))
        return em_fail(error, "a value is missing beside a comma. Fill it in, or remove the comma");
    numbers->line_has_value = is_value;
    if (is_value)
        return convert(numbers, word, value, error) == 0 ? 1 : -1;
    while (!is_line_end(numbers->next))
        advance(numbers);
    if (numbers->next != EOF)
        advance(numbers);
    return 0;
}

int64_t em_numbers_read(em_numbers *numbers, int64_t *values, int64_t most, em_error *error)
{
    int64_t count = 0;
    while (count < most && numbers->next != EOF) {
        em_error cause;
        int found = read_item(numbers, &values[count], &cause);
        if (found < 0)
            return em_fail(error, "'%s', line %" PRId64 ": %s", numbers->path, numbers->line,
                           cause.text);
        count += found;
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
