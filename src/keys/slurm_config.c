#include "keys/slurm_config.h"

#include <stdlib.h>
#include <string.h>

#define SEPARATORS "=, \t\r\n\""

/* AuthInfo is a list such as "ttl=60,socket=PATH", or a bare path. */
static void parse_line(em_slurm_config *config, char *line)
{
    line[strcspn(line, "#")] = '\0';
    const char *before = "";
    for (char *rest, *word = strtok_r(line, SEPARATORS, &rest); word;
         before = word, word = strtok_r(NULL, SEPARATORS, &rest)) {
        if (strcasecmp(before, "AuthType") == 0)
            config->uses_munge = strcasestr(word, "munge") != NULL;
        if (word[0] == '/' && (!strcasecmp(before, "AuthInfo") || !strcasecmp(before, "socket")))
            (void)snprintf(config->munge_socket, sizeof config->munge_socket, "%s", word);
    }
}

void em_slurm_config_parse(em_slurm_config *config, FILE *file)
{
    *config = (em_slurm_config){.uses_munge = true};
    char *line = NULL;
    size_t capacity = 0;
    while (file && getline(&line, &capacity, file) >= 0)
        parse_line(config, line);
    free(line);
}

void em_slurm_config_read(em_slurm_config *config)
{
    const char *path = getenv("SLURM_CONF");
    FILE *file = fopen(path ? path : "/etc/slurm/slurm.conf", "re");
    em_slurm_config_parse(config, file);
    if (file)
        (void)fclose(file);
}
