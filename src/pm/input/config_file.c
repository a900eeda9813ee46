#include "pm/input/config_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

typedef struct {
    char *at;
    int line;
    char **words; /* the first place is kept for a colon */
    size_t count;
} reader;

static bool skip_continuation(reader *r)
{
    if (r->at[0] != '\\')
        return false;
    char *end = r->at + 1 + strspn(r->at + 1, EM_BLANKS);
    if (*end != '\n' && *end != '\0')
        return false;
    r->line++;
    r->at = end + (*end == '\n');
    return true;
}

/* Unquotes a word in place. Returns the character that ended it, or -1. */
static int take_word(reader *r, em_error *error)
{
    char *out = r->words[++r->count] = r->at, quote = '\0';
    while (*r->at && *r->at != '\n' && (quote || !strchr(EM_BLANKS, *r->at))) {
        if (quote != '\'' && skip_continuation(r))
            continue;
        char c = *r->at++;
        if (c == '\\' && (!quote || (quote == '"' && strchr("\"\\$`", *r->at))))
            *out++ = *r->at++;
        else if (c == quote || (!quote && (c == '"' || c == '\'')))
            quote = (char)(quote ? '\0' : c);
        else
            *out++ = c;
    }
    if (quote)
        return em_fail(error, "a %c is not closed. Close it, or put a backslash before it", quote);
    char end = *r->at;
    r->at += end != '\0';
    *out = '\0';
    return end;
}

static int take_line(reader *r, em_error *error)
{
    r->count = 0;
    for (int end = ' '; end != '\n' && end != '\0';) {
        do
            r->at += strspn(r->at, EM_BLANKS);
        while (skip_continuation(r));
        if (*r->at == '#')
            r->at += strcspn(r->at, "\n");
        if (*r->at == '\n' || *r->at == '\0') {
            r->at += *r->at == '\n';
            break;
        }
        if ((end = take_word(r, error)) < 0)
            return -1;
    }
    r->line++;
    return 0;
}

static int pass_line(reader *r, em_arguments *seen, em_config_line_taker *take, em_error *error)
{
    /* A colon beside a line's end says nothing more. */
    char **words = r->words + 1;
    if (r->count > 0 && strcmp(r->words[r->count], ":") == 0)
        r->count--;
    words[r->count] = NULL;
    if (*words && strcmp(*words, ":") == 0)
        words++;

    const em_arguments before = *seen;
    if (em_arguments_check(seen, words, error))
        return -1;
    bool follows_program = before.programs > 0 && !before.awaits_program;
    if (follows_program && (seen->programs > before.programs || seen->awaits_program))
        *--words = ":";
    return *words ? take(words, error) : 0;
}

int em_config_file_parse(char *text, em_arguments *seen, em_config_line_taker *take,
                         em_error *error)
{
    reader r = {.at = text, .line = 1, .words = calloc(strlen(text) / 2 + 3, sizeof(char *))};
    if (!r.words)
        return em_fail(error, "out of memory");
    int failed = 0, line = 0;
    seen->is_in_file = true;
    while (*r.at && !failed) {
        int start = r.line;
        failed = take_line(&r, error) || pass_line(&r, seen, take, error);
        line = r.count > 0 ? start : line;
    }
    free(r.words);
    if (!failed && seen->programs > 0 && seen->awaits_program)
        failed = em_fail(error, "no program follows these options");
    return failed ? em_fail_on_line(error, line) : 0;
}
