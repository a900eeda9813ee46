#include "base/text.h"

#include <ctype.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static bool starts_with(const char *bytes, size_t size, const char *mark)
{
    return size >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0;
}

/* `text` has room for twice `*size`. */
static int convert_utf16(char *text, const char *bytes, size_t *size, em_error *error)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    char *in = (char *)bytes, *out = text;
    size_t room = 2 * *size, converted = SIZE_MAX;
    if (converter != (iconv_t)-1) {
        converted = iconv(converter, &in, size, &out, &room);
        iconv_close(converter);
    }
    *size = (size_t)(out - text);
    return converted == SIZE_MAX ? em_fail(error, "its UTF-16 is unreadable. Save it as UTF-8") : 0;
}

/* `text` may be `bytes`. */
static int copy_lines(char *text, const char *bytes, size_t size, em_error *error)
{
    int line = 1;
    for (size_t i = starts_with(bytes, size, "\xef\xbb\xbf") ? 3 : 0; i < size; i++) {
        unsigned char c = (unsigned char)bytes[i];
        if (c == '\r' && i + 1 < size && bytes[i + 1] == '\n')
            continue;
        if (iscntrl(c) && !isspace(c)) {
            em_fail(error, "byte 0x%02x is not text. Save the file as plain UTF-8", c);
            return em_fail_on_line(error, line);
        }
        *text = (char)(c == '\r' ? '\n' : c);
        line += *text++ == '\n';
    }
    *text = '\0';
    return 0;
}

char *em_text_decode(const char *bytes, size_t size, em_error *error)
{
    if (size > EM_TEXT_MAX_BYTES) {
        em_fail(error, "it is larger than the limit of %zu MiB", EM_TEXT_MAX_BYTES >> 20);
        return NULL;
    }
    bool is_utf16 = starts_with(bytes, size, "\xff\xfe") || starts_with(bytes, size, "\xfe\xff");
    char *text = malloc(2 * size + 1);
    if (!text) {
        em_fail(error, "out of memory");
    } else if ((is_utf16 && convert_utf16(text, bytes, &size, error)) ||
               copy_lines(text, is_utf16 ? text : bytes, size, error)) {
        free(text);
        return NULL;
    }
    return text;
}

bool em_text_number(const char *text, size_t length, int max, int *number)
{
    int64_t value = 0;
    for (size_t i = 0; i < length; i++) {
        value = 10 * value + (text[i] - '0');
        if (!isdigit((unsigned char)text[i]) || value > max)
            return false;
    }
    *number = (int)value;
    return length > 0;
}

int em_fail_on_line(em_error *error, int line)
{
    em_error cause = *error;
    return em_fail(error, "line %d: %s", line, cause.text);
}

size_t em_fold_case(char *folded, const char *text)
{
    size_t length = 0;
    while ((folded[length] = em_lower(text[length])))
        length++;
    return length;
}
