#include "pm/hydra/command_line.h"

#include "base/text_file.h"
#include "mpiexec.h"
#include "pm/complain.h"
#include "pm/input/config_file.h"

static bool is_option(const char *name)
{
    for (const struct HYD_arg_match_table *row = HYD_mpiexec_match_table; row->handler_fn; row++)
        if (strcasecmp(name, row->arg) == 0)
            return true;
    return false;
}

static em_arguments command_line = {.is_option = is_option};
static em_hydra_parser *hydra_parser;

void em_command_line_check(char **words)
{
    em_error error;
    if (em_arguments_check(&command_line, words, &error))
        em_give_up("mpiexec's command line: %s", error.text);

    /* Hydra would pass over it in silence. */
    const char *path = getenv("HYDRA_CONFIG_FILE");
    if (!command_line.has_config_file && path && *path && access(path, R_OK) != 0)
        em_give_up("HYDRA_CONFIG_FILE '%s': it cannot be read: %s", path, strerror(errno));
}

static int take_line(char **words, em_error *error)
{
    HYD_status status = hydra_parser(words, true);
    if (status == HYD_GRACEFUL_ABORT) /* it has printed its help */
        exit(EXIT_SUCCESS);
    return status == HYD_SUCCESS ? 0 : em_fail(error, "mpiexec refuses it for the reason above");
}

static int read_config_file(const char *path, em_error *error)
{
    em_arguments file = {.is_option = is_option};
    char *text = em_text_file_read(path, error);
    bool failed = !text || em_config_file_parse(text, &file, take_line, error);
    free(text);
    if (failed)
        return -1;
    if (file.programs > 0 && command_line.programs > 0 && !command_line.awaits_program)
        return em_fail(error, "it names a program, and so does the command line. Keep one");
    if (file.programs + command_line.programs == 0 && !HYD_server_info.is_singleton)
        return em_fail(error, "it names no program, and nor does the command line");
    command_line.programs += file.programs;
    command_line.awaits_program &= file.programs == 0;
    return 0;
}

void em_command_line_complete(const char *path, em_hydra_parser *parse)
{
    em_error error;
    hydra_parser = parse;
    if (path && read_config_file(path, &error))
        em_give_up("config file '%s': %s", path, error.text);
    if ((command_line.programs == 0 || command_line.awaits_program) &&
        !HYD_server_info.is_singleton)
        em_give_up("mpiexec's command line: a program is missing. Write 'mpiexec [OPTION...] "
                   "PROGRAM [ARGUMENT...]', with ':' only between two of those");
}
