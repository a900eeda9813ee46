#include "pm/input/allocation.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define DIGITS "0123456789"
/* A longer name is cut, and is still too long. */
#define NAME_BYTES (EM_MAX_HOST_NAME + 2)

static int take_name_and_count(em_hosts *hosts, const char **at, em_error *error)
{
    char name[NAME_BYTES];
    size_t length = strcspn(*at, EM_BLANKS "\n");
    (void)snprintf(name, sizeof name, "%.*s", (int)length, *at);
    const char *count = *at + length + strspn(*at + length, EM_BLANKS);
    length = strcspn(count, EM_BLANKS "\n");
    *at = count + length;
    em_host host = {.name = name};
    if (em_hosts_parse_slots(count, length, &host.slots, error))
        return -1;
    return em_hosts_add(hosts, &host, error);
}

int em_sge_hosts_parse(em_hosts *hosts, const char *text, em_error *error)
{
    for (int line = 1; *text; line++) {
        text += strspn(text, EM_BLANKS);
        if (*text && *text != '\n' && *text != '#' && take_name_and_count(hosts, &text, error))
            return em_fail_on_line(error, line);
        text += strcspn(text, "\n");
        text += *text == '\n';
    }
    return 0;
}

int em_lsf_hosts_parse(em_hosts *hosts, const char *text, em_error *error)
{
    while (*(text += strspn(text, EM_BLANKS "\n")))
        if (take_name_and_count(hosts, &text, error))
            return -1;
    return 0;
}

typedef struct {
    em_hosts *hosts;
    em_error *error;
    const char *counts; /* those not yet used */
    int slots, repeats; /* the count in use, and for how many more nodes */
    int nodes;
    char name[NAME_BYTES];
} slurm_list;

static bool take_number(const char **at, int max, int *number)
{
    size_t length = strspn(*at, DIGITS);
    *at += length;
    return em_text_number(*at - length, length, max, number);
}

static bool take_mark(const char **at, const char *mark)
{
    bool found = strncmp(*at, mark, strlen(mark)) == 0;
    *at += found ? strlen(mark) : 0;
    return found;
}

static bool take_count(slurm_list *list)
{
    const char **at = &list->counts;
    list->repeats = 1;
    if (!take_number(at, EM_MAX_SLOTS, &list->slots))
        return false;
    if (take_mark(at, "(x") && !(take_number(at, INT_MAX, &list->repeats) && take_mark(at, ")")))
        return false;
    return list->repeats > 0 && (**at == '\0' || take_mark(at, ","));
}

static int fail_on_counts(em_error *error)
{
    return em_fail(error, "SLURM_TASKS_PER_NODE does not give one count for each node. Give "
                          "mpiexec -ppn or -hosts");
}

static int add_node(slurm_list *list)
{
    if (++list->nodes > EM_MAX_HOSTS)
        return em_fail(list->error, "there are more than %d hosts", EM_MAX_HOSTS);
    if (list->counts) {
        if (list->repeats == 0 && !take_count(list))
            return fail_on_counts(list->error);
        list->repeats--;
    }
    return em_hosts_add(list->hosts, &(em_host){.name = list->name, .slots = list->slots},
                        list->error);
}

/* Where the pattern at `at` ends: at a comma outside brackets, or with the text. */
static const char *end_of_pattern(const char *at)
{
    while (*(at += strcspn(at, ",[")) == '[')
        at += strcspn(at, "]");
    return at;
}

/* Adds every node whose name is the first `length` characters of `list->name` and then matches
 * `pattern`. Each level lengthens the name, whose limit so bounds the depth. */
static int expand(slurm_list *list, size_t length, const char *pattern)
{
    size_t fixed = strcspn(pattern, ",[");
    (void)snprintf(list->name + length, NAME_BYTES - length, "%.*s", (int)fixed, pattern);
    length = strlen(list->name);
    if (pattern[fixed] != '[' || length > EM_MAX_HOST_NAME)
        return add_node(list);

    const char *at = pattern + fixed, *rest = strchr(at, ']');
    do {
        int first = 0, width = (int)strspn(++at, DIGITS);
        bool is_valid = rest && width < NAME_BYTES && take_number(&at, INT_MAX - 1, &first);
        int last = first;
        if (!is_valid || (take_mark(&at, "-") && !take_number(&at, INT_MAX - 1, &last)) ||
            last < first || (*at != ',' && at != rest))
            return em_fail(list->error, "'%.60s' does not start with a range such as n[01-04,07]",
                           pattern);
        for (int number = first; number <= last; number++) {
            (void)snprintf(list->name + length, NAME_BYTES - length, "%0*d", width, number);
            if (expand(list, strlen(list->name), rest + 1))
                return -1;
        }
    } while (at != rest);
    return 0;
}

int em_slurm_hosts_parse(em_hosts *hosts, const char *names, const char *counts, em_error *error)
{
    slurm_list list = {.hosts = hosts, .error = error, .counts = counts, .slots = 1};
    for (; *(names += strspn(names, ",")); names = end_of_pattern(names))
        if (expand(&list, 0, names))
            return -1;
    return counts && (*list.counts || list.repeats > 0) ? fail_on_counts(error) : 0;
}
