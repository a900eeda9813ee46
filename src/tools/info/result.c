#include "tools/info/result.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/cli.h"

json_object *em_result_new(void)
{
    json_object *result = json_object_new_object();
    em_result_add(result, "format", json_object_new_int(1));
    em_result_add(result, "version", json_object_new_string(EM_VERSION));
    return result;
}

json_object *em_result_add(json_object *object, const char *name, json_object *member)
{
    json_object_object_add(object, name, member);
    return member;
}

json_object *em_result_string(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        fputs("empich info: out of memory\n", stderr);
        exit(EM_EXIT_FAILED);
    }
    json_object *string = json_object_new_string(text);
    free(text);
    return string;
}

const char *em_result_text_of(json_object *object, const char *name)
{
    const char *text = json_object_get_string(json_object_object_get(object, name));
    return text ? text : "";
}

void em_result_print_lines(const char *label, json_object *array)
{
    for (size_t i = 0; i < json_object_array_length(array); i++)
        printf("%-12s %s\n", label, json_object_get_string(json_object_array_get_idx(array, i)));
}

/* The length of the character at `text`, or 0 if it is not UTF-8 (RFC 3629, section 4). */
static size_t utf8_length(const unsigned char *text)
{
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xc2 || text[0] > 0xf4)
        return 0;
    size_t length = text[0] < 0xe0 ? 2 : text[0] < 0xf0 ? 3 : 4;
    int lowest = text[0] == 0xe0 ? 0xa0 : text[0] == 0xf0 ? 0x90 : 0x80;
    int highest = text[0] == 0xed ? 0x9f : text[0] == 0xf4 ? 0x8f : 0xbf;
    for (size_t i = 1; i < length; i++, lowest = 0x80, highest = 0xbf)
        if (text[i] < lowest || text[i] > highest)
            return 0;
    return length;
}

void em_result_print_json(json_object *result)
{
    const char *text = json_object_to_json_string_ext(
        result, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE);
    while (*text) {
        size_t length = utf8_length((const unsigned char *)text);
        if (length > 0)
            fwrite(text, 1, length, stdout);
        else
            fputs("\\ufffd", stdout);
        text += length > 0 ? length : 1;
    }
    putchar('\n');
}
