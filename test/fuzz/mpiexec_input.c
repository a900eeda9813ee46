/* A file or variable that mpiexec is given, through every parser. An accepted host is one word that
 * no shell or launcher reads as more, and the hosts read the same when written out again. */
#include <stdint.h>
#include <string.h>

#include "../support/check.h"
#include "base/text.h"
#include "pm/input/allocation.h"
#include "pm/input/config_file.h"
#include "pm/input/host_file.h"

static void check_hosts(em_hosts *hosts, int failed, const em_error *error)
{
    CHECK(!failed || error->text[0]);
    int slots = 0;
    for (size_t i = 0; !failed && i < hosts->count; i++) {
        const em_host *host = &hosts->entries[i];
        CHECK(host->slots > 0 && host->name[0] != '-' && !strpbrk(host->name, " \t\n;$`'\"\\&|"));
        slots += host->slots;
        if (i >= 8)
            continue;
        char line[EM_MAX_HOST_NAME + 8];
        em_hosts again = {0};
        snprintf(line, sizeof line, "[%s]:1", host->name);
        CHECK(em_host_list_parse(&again, line, &(em_error){""}) == 0);
        CHECK(again.count == 1 && strcmp(again.entries->name, host->name) == 0);
        em_hosts_free(&again);
    }
    CHECK(failed || slots == hosts->slots);
    em_hosts_free(hosts);
}

static bool is_option(const char *name)
{
    return name[0] != 'x';
}

static int take(char **words, em_error *error)
{
    (void)error;
    CHECK(*words);
    for (; *words; words++)
        CHECK(!strchr(*words, '\n'));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    em_error error = {""};
    em_hosts hosts = {0};
    char *text = em_text_decode((const char *)data, size, &error);
    if (!text)
        return 0;
    CHECK(!strchr(text, '\r'));
    check_hosts(&hosts, em_host_file_parse(&hosts, text, &error), &error);
    check_hosts(&hosts, em_sge_hosts_parse(&hosts, text, &error), &error);
    check_hosts(&hosts, em_lsf_hosts_parse(&hosts, text, &error), &error);

    /* Slurm's counts follow a blank. Fixed ones otherwise keep a huge range from taking seconds. */
    char *names = strdup(text), *counts = names;
    strsep(&counts, " ");
    counts = counts && strlen(counts) < 10 ? counts : "1(x20)";
    check_hosts(&hosts, em_slurm_hosts_parse(&hosts, names, counts, &error), &error);
    free(names);

    em_arguments seen = {.is_option = is_option};
    CHECK(em_config_file_parse(text, &seen, take, &error) == 0 || strstr(error.text, "line "));
    free(text);
    return 0;
}
