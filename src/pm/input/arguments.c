#include "pm/input/arguments.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

/* Hydra builds a pattern's result from at most 1,000 parts. */
#define MAX_PATTERN_BYTES 900

typedef enum {
    NO_VALUE,
    TEXT,
    RANKS,
    POSITIVE,
    NUMBER,
    VARIABLE, /* NAME=VALUE, or NAME and VALUE */
    HOSTS,
    CONFIG_FILE,
    PATTERN,
    RANK_MAP,
    SINGLETON, /* four values, from the library */
    HELP
} value_kind;

/* Every other option that Hydra knows has no value. */
static const struct option {
    const char *names;
    value_kind kind;
    bool is_for_one_program;
} options[] = {
    {"n np", RANKS, true},
    {"env", VARIABLE, true},
    {"envlist wdir", TEXT, true},
    {"envnone envall", NO_VALUE, true},
    {"genv", VARIABLE, false},
    {"ppn", POSITIVE, false},
    {"output-from", NUMBER, false},
    {"f hostfile machinefile host hosts hostlist machine machines machinelist", HOSTS, false},
    {"configfile", CONFIG_FILE, false},
    {"prepend-pattern outfile outfile-pattern errfile errfile-pattern", PATTERN, false},
    {"genvlist memory-alloc-kinds launcher launcher-exec bootstrap bootstrap-exec rmk topolib "
     "binding bind-to map-by membind demux g gpus-per-proc gpu-subdevs-per-proc iface localhost "
     "nameserver order-nodes usize",
     TEXT, false},
    {"rankmap", RANK_MAP, false},
    {"pmi_args", SINGLETON, false},
    {"h help info version", HELP, false},
};

static struct option find_option(const char *name)
{
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        for (const char *at = options[i].names; *at; at += *at == ' ') {
            size_t length = strcspn(at, " ");
            if (length == strlen(name) && strncasecmp(at, name, length) == 0)
                return options[i];
            at += length;
        }
    }
    return (struct option){.kind = NO_VALUE};
}

static bool asks_for_help(const char *word)
{
    return word &&
           (strcmp(word, "-h") == 0 || strcmp(word, "-help") == 0 || strcmp(word, "--help") == 0);
}

static int check_number(em_arguments *seen, value_kind kind, const char *name, const char *value,
                        em_error *error)
{
    int number, least = kind != NUMBER;
    if (!em_text_number(value, strlen(value), EM_MAX_RANKS, &number) || number < least)
        return em_fail(error, "-%s takes a whole number from %d to %d, not '%.60s'", name, least,
                       EM_MAX_RANKS, value);
    seen->ranks += kind == RANKS ? number : 0;
    return seen->ranks > EM_MAX_RANKS ? em_fail(error, "a job has at most %d ranks", EM_MAX_RANKS)
                                      : 0;
}

static int check_pattern(const char *name, const char *pattern, em_error *error)
{
    bool is_valid = strlen(pattern) <= MAX_PATTERN_BYTES;
    for (const char *at = pattern; is_valid && (at = strchr(at, '%'));) {
        is_valid = at[1] && strchr("rgpth%", at[1]);
        at += 1 + is_valid;
    }
    return is_valid ? 0
                    : em_fail(error,
                              "-%s takes at most %d characters, in which %% starts %%r, %%g, %%p, "
                              "%%h, %%t or %%%%, not '%.60s'",
                              name, MAX_PATTERN_BYTES, pattern);
}

/* In a file, Hydra would ignore the second list and put its ranks on the first one's hosts. */
static int check_hosts(em_arguments *seen, const char *name, const char *value, em_error *error)
{
    if (seen->hosts && !(seen->is_in_file && strcmp(seen->hosts, value) == 0))
        return em_fail(error,
                       "-%s names the job's hosts a second time. Name them all once, as in "
                       "'-hosts a:2,b:1': the programs take their slots in order",
                       name);
    seen->hosts = value;
    return 0;
}

static int skip_values(char *const **next, int count, const char *name, em_error *error)
{
    for (; count > 0; count--, ++*next)
        if (!**next)
            return em_fail(error, "-%s lacks a value. 'mpiexec -%s -help' says which", name, name);
    return 0;
}

/* `*next` is the word after the first value. */
static int check_value(em_arguments *seen, value_kind kind, const char *name, const char *value,
                       char *const **next, em_error *error)
{
    switch (kind) {
    case RANKS:
    case POSITIVE:
    case NUMBER:
        return check_number(seen, kind, name, value, error);
    case VARIABLE:
        if (strcspn(value, "=") == 0)
            return em_fail(error, "-%s takes a variable's name and its value", name);
        return skip_values(next, !strchr(value, '='), name, error);
    case HOSTS:
        return check_hosts(seen, name, value, error);
    case CONFIG_FILE:
        if (seen->is_in_file || seen->has_config_file)
            return em_fail(error, "mpiexec reads only one -configfile. Join them");
        seen->has_config_file = true;
        return 0;
    case PATTERN:
        return check_pattern(name, value, error);
    case RANK_MAP:
        return em_fail(error, "-rankmap is not supported, because Hydra's proxies do not follow "
                              "it. List the hosts in the ranks' order, as in '-hosts a:1,b:2,a:1'");
    case SINGLETON:
        return skip_values(next, 3, name, error);
    default:
        return 0;
    }
}

/* Moves `*words` past the option and its values, or sets it to NULL at a request for help. */
static int check_option(em_arguments *seen, char *const **words, em_error *error)
{
    const char *word = *(*words)++, *start = word + strspn(word, "-"), *equals = strchr(word, '=');
    char name[64];
    (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(start, "="), start);
    if (!seen->is_option(name))
        return em_fail(error, "'%.60s' is not an option. 'mpiexec -help' lists them", word);

    struct option option = find_option(name);
    const char *value = equals ? equals + 1 : **words;
    seen->awaits_program |= option.is_for_one_program;
    if (option.kind == HELP || asks_for_help(value)) {
        *words = NULL;
        return 0;
    }
    if (option.kind == NO_VALUE)
        return equals ? em_fail(error, "-%s takes no value", name) : 0;
    if (skip_values(words, !equals, name, error))
        return -1;
    return check_value(seen, option.kind, name, value, words, error);
}

int em_arguments_check(em_arguments *seen, char *const *words, em_error *error)
{
    while (words && *words) {
        if (**words == '-') {
            if (check_option(seen, &words, error))
                return -1;
            continue;
        }
        if (strcmp(*words, ":") == 0)
            return em_fail(error, "no program comes before a ':'");
        if (**words == '\0')
            return em_fail(error, "a program's name is empty");
        if (++seen->programs > EM_MAX_PROGRAMS)
            return em_fail(error, "a job has at most %d programs", EM_MAX_PROGRAMS);
        while (*words && strcmp(*words, ":") != 0)
            words++;
        seen->awaits_program = *words != NULL;
        words += seen->awaits_program;
    }
    return 0;
}
