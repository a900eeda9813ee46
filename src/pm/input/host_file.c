#include "pm/input/host_file.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define LINE_ENDS "#\n"
#define WORD_ENDS EM_BLANKS LINE_ENDS
#define UNSET (-1)

typedef struct {
    const char *at;
    int slots, max_slots;
    /* A longer name is cut, and is still too long. */
    char name[EM_MAX_HOST_NAME + 2], user[256], binding[4096];
} entry;

static bool skip_blanks_to(const char **at, char wanted)
{
    *at += strspn(*at, EM_BLANKS);
    return **at == wanted;
}

static bool ends_entry(char c)
{
    return c == '\0' || strchr("," LINE_ENDS, c);
}

/* A name with two colons can only be an IPv6 address. */
static void take_name(entry *e)
{
    const char *name = e->at;
    size_t length = strcspn(name, "," WORD_ENDS);
    const char *colon = memchr(name, ':', length), *bracket = memchr(name, ']', length);
    if (name[0] == '[' && bracket) {
        e->at = bracket + 1;
        length = (size_t)(bracket - ++name);
    } else {
        if (colon && colon == memrchr(name, ':', length))
            length = (size_t)(colon - name);
        e->at += length;
    }
    (void)snprintf(e->name, sizeof e->name, "%.*s", (int)length, name);
}

static int take_count(entry *e, int *count, em_error *error)
{
    e->at += strspn(e->at, EM_BLANKS);
    size_t length = strcspn(e->at, "," WORD_ENDS);
    int value;
    if (em_hosts_parse_slots(e->at, length, &value, error))
        return -1;
    if (*count != UNSET && *count != value)
        return em_fail(error, "'%.60s' has two counts, %d and %d. Keep one", e->name, *count,
                       value);
    *count = value;
    e->at += length;
    return 0;
}

static int take_text(entry *e, char *text, size_t room, const char *ends, em_error *error)
{
    e->at += strspn(e->at, EM_BLANKS);
    size_t length = strcspn(e->at, ends);
    if (text[0] || length == 0 || length >= room)
        return em_fail(error,
                       "a setting of '%.60s' is repeated, empty or longer than %zu characters",
                       e->name, room - 1);
    memcpy(text, e->at, length);
    e->at += length;
    return 0;
}

static bool is_key(const char *key, size_t length, const char *name)
{
    return length == strlen(name) && strncasecmp(key, name, length) == 0;
}

static int take_setting(entry *e, em_error *error)
{
    const char *key = e->at;
    size_t length = strcspn(key, "=," WORD_ENDS);
    e->at += length;
    if (skip_blanks_to(&e->at, '=')) {
        e->at++;
        if (is_key(key, length, "slots"))
            return take_count(e, &e->slots, error);
        if (is_key(key, length, "max_slots") || is_key(key, length, "max-slots"))
            return take_count(e, &e->max_slots, error);
        if (is_key(key, length, "user"))
            return take_text(e, e->user, sizeof e->user, "," WORD_ENDS, error);
        if (is_key(key, length, "binding")) /* which may hold commas */
            return take_text(e, e->binding, sizeof e->binding, WORD_ENDS, error);
    }
    return em_fail(error,
                   "'%.*s' after '%.60s' is not a count, slots=, max_slots=, user= or binding=. "
                   "Separate hosts by commas or lines",
                   em_quoted_length(strcspn(key, WORD_ENDS)), key, e->name);
}

static int take_entry(entry *e, em_error *error)
{
    take_name(e);
    bool has_colon = skip_blanks_to(&e->at, ':');
    e->at += has_colon;
    if ((has_colon || isdigit((unsigned char)*e->at)) && take_count(e, &e->slots, error))
        return -1;
    while (!skip_blanks_to(&e->at, ',') && !ends_entry(*e->at))
        if (take_setting(e, error))
            return -1;

    if (e->slots == UNSET)
        e->slots = e->max_slots == UNSET ? 1 : e->max_slots;
    if (e->max_slots != UNSET && e->max_slots < e->slots)
        return em_fail(error, "'%.60s' has %d slots, but max_slots=%d", e->name, e->slots,
                       e->max_slots);
    return 0;
}

/* Leaves `*at` after the line's end. */
static int take_line(em_hosts *hosts, const char **at, em_error *error)
{
    while (*at += strspn(*at, "," EM_BLANKS), !ends_entry(**at)) {
        entry e = {.at = *at, .slots = UNSET, .max_slots = UNSET};
        if (take_entry(&e, error))
            return -1;
        em_host host = {e.name, e.user[0] ? e.user : NULL, e.binding[0] ? e.binding : NULL, e.slots,
                        e.max_slots == UNSET ? 0 : e.max_slots};
        if (em_hosts_add(hosts, &host, error))
            return -1;
        *at = e.at;
    }
    *at += strcspn(*at, "\n");
    *at += **at == '\n';
    return 0;
}

int em_host_list_parse(em_hosts *hosts, const char *text, em_error *error)
{
    while (*text)
        if (take_line(hosts, &text, error))
            return -1;
    return 0;
}

int em_host_file_parse(em_hosts *hosts, const char *text, em_error *error)
{
    for (int line = 1; *text; line++)
        if (take_line(hosts, &text, error))
            return em_fail_on_line(error, line);
    return 0;
}
