/* Short ways to build and read the JSON of requests and orders. */
#ifndef EM_PM_FIELDS_H
#define EM_PM_FIELDS_H

#include <json.h>

/* NULL if it is missing. */
static inline const char *em_text_field(const struct json_object *object, const char *name)
{
    return json_object_get_string(json_object_object_get(object, name));
}

static inline int em_number_field(const struct json_object *object, const char *name)
{
    return json_object_get_int(json_object_object_get(object, name));
}

/* Leaves it out if `text` is NULL. */
static inline void em_set_text_field(struct json_object *object, const char *name, const char *text)
{
    if (text)
        json_object_object_add(object, name, json_object_new_string(text));
}

static inline void em_set_number_field(struct json_object *object, const char *name, int number)
{
    json_object_object_add(object, name, json_object_new_int(number));
}

static inline struct json_object *em_add_array_field(struct json_object *object, const char *name)
{
    struct json_object *array = json_object_new_array();
    json_object_object_add(object, name, array);
    return array;
}

static inline struct json_object *em_append_object(struct json_object *array)
{
    struct json_object *object = json_object_new_object();
    json_object_array_add(array, object);
    return object;
}

static inline const char *em_json_text(struct json_object *object)
{
    return json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN);
}

#endif
