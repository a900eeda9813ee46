#include "tools/cli.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/size.h"

/* Twice this, which a strided buffer spans, still counts its elements in an int. */
#define MAX_SIZE ((size_t)1 << 30)
#define MAX_SECONDS 3600.0

void em_cli_refuse(const char *command, const char *format, ...)
{
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "empich %s: %s\nTry 'empich %s --help'.\n", command, message, command);
    exit(EM_EXIT_USAGE);
}

void em_cli_refuse_option(const char *command, int code, char **argv)
{
    const char *word = argv[optind - 1];
    if (code == ':')
        em_cli_refuse(command, "option '%s' needs a value", word);
    /* In the middle of a group of letters, `word` is the one before the group. */
    bool is_in_group = argv[optind] && argv[optind][0] == '-' && argv[optind][1] == optopt;
    if (optopt != 0 && (is_in_group || strncmp(word, "--", 2) != 0))
        em_cli_refuse(command, "unknown option '-%c'", optopt);
    em_cli_refuse(command, "unknown option '%s'", word);
}

static void check_room(const char *command, int count)
{
    if (count == EM_CLI_MAX_ITEMS)
        em_cli_refuse(command, "a list may hold at most %d items", EM_CLI_MAX_ITEMS);
}

int em_cli_split(const char *command, char *text, char *items[EM_CLI_MAX_ITEMS])
{
    int count = 0;
    char *rest = NULL;
    for (char *item = strtok_r(text, ", ", &rest); item; item = strtok_r(NULL, ", ", &rest)) {
        check_room(command, count);
        items[count++] = item;
    }
    if (count == 0)
        em_cli_refuse(command, "a list is empty; give items separated by commas");
    return count;
}

int em_cli_read_name(const char *command, const char *text, const char *what,
                     const char *const *names)
{
    char choices[128] = "";
    for (int i = 0; names[i]; i++) {
        if (strcasecmp(text, names[i]) == 0)
            return i;
        size_t used = strlen(choices);
        snprintf(choices + used, sizeof choices - used, "%s%s", i ? ", " : "", names[i]);
    }
    em_cli_refuse(command, "unknown %s '%s'; choose from %s", what, text, choices);
}

static size_t read_size(const char *command, const char *text)
{
    size_t bytes = 0;
    if (!em_parse_size(text, &bytes))
        em_cli_refuse(command, "'%s' is not a size; write it like 100, 64K or 4M", text);
    if (bytes > MAX_SIZE)
        em_cli_refuse(command, "size '%s' is above the limit of 1G", text);
    return bytes;
}

int em_cli_read_sizes(const char *command, char *text, size_t sizes[EM_CLI_MAX_ITEMS])
{
    char *items[EM_CLI_MAX_ITEMS];
    int item_count = em_cli_split(command, text, items);
    int count = 0;
    for (int i = 0; i < item_count; i++) {
        char *dots = strstr(items[i], "..");
        if (dots)
            *dots = '\0';
        size_t first = read_size(command, items[i]);
        size_t last = dots ? read_size(command, dots + 2) : first;
        if (last < first)
            em_cli_refuse(command, "the range from %zu to %zu runs backwards", first, last);
        for (size_t size = first; size <= last; size = size ? 2 * size : 1) {
            check_room(command, count);
            sizes[count++] = size;
        }
    }
    return count;
}

double em_cli_read_seconds(const char *command, const char *text)
{
    char *end = NULL;
    double seconds = strtod(text, &end);
    if (*end != '\0' || !(seconds > 0 && seconds <= MAX_SECONDS))
        em_cli_refuse(command, "'%s' is not a time; give seconds above 0, up to 3600", text);
    return seconds;
}

int em_cli_finish(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    fprintf(stderr, "empich: cannot write the output: %s\n", strerror(errno));
    return EM_EXIT_FAILED;
}
