/* What `empich info` finds is a JSON object, from which the text is printed too. */
#ifndef EM_TOOLS_INFO_RESULT_H
#define EM_TOOLS_INFO_RESULT_H

#include <json.h>
#include <stdbool.h>

#include "base/error.h"

typedef enum { EM_INFO_TEXT, EM_INFO_JSON } em_info_format;

/* An object that holds the format's number and our version. */
json_object *em_result_new(void);

/* Adds the member `name`, which `object` then owns, and returns it. */
json_object *em_result_add(json_object *object, const char *name, json_object *member);

/* A string of any length. */
json_object *em_result_string(const char *format, ...) EM_PRINTF(1);

const char *em_result_text_of(json_object *object, const char *name);
const char *em_result_text_at(json_object *array, size_t index);

/* Prints a line for each string of `array`, after `label`. */
void em_result_print_lines(const char *label, json_object *array);

/* JSON must be UTF-8, so a byte of a file's name that is not becomes U+FFFD. */
void em_result_print_json(json_object *result);

/* Prints all of a result as JSON, or its problems, warnings and message as text. The message of the
 * verdict "unknown" is an error. */
void em_result_print_verdict(json_object *result, em_info_format format);

#endif
