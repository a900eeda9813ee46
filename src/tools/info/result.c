#include "tools/info/result.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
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
        fputs("empich: out of memory\n", stderr);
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

const char *em_result_text_at(json_object *array, size_t index)
{
    return json_object_get_string(json_object_array_get_idx(array, index));
}

void em_result_print_lines(const char *label, json_object *array)
{
    for (size_t i = 0; i < json_object_array_length(array); i++)
        printf("%-12s %s\n", label, em_result_text_at(array, i));
}

void em_result_print_json(json_object *result)
{
    const char *text = json_object_to_json_string_ext(
        result, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE);
    while (*text) {
        size_t length = em_utf8_length((const unsigned char *)text);
        if (length > 0)
            fwrite(text, 1, length, stdout);
        else
            fputs("\\ufffd", stdout);
        text += length > 0 ? length : 1;
    }
    putchar('\n');
}

void em_result_print_verdict(json_object *result, em_info_format format)
{
    bool is_known = strcmp(em_result_text_of(result, "verdict"), "unknown") != 0;
    if (!is_known)
        fprintf(stderr, "empich info: %s\n", em_result_text_of(result, "message"));
    if (format == EM_INFO_JSON) {
        em_result_print_json(result);
    } else if (is_known) {
        em_result_print_lines("problem", json_object_object_get(result, "problems"));
        em_result_print_lines("warning", json_object_object_get(result, "warnings"));
        puts(em_result_text_of(result, "message"));
    }
}
