#include "tools/info/info.h"

#include <getopt.h>
#include <stdio.h>
#include <sys/stat.h>

#include "tools/cli.h"
#include "tools/info/environment.h"
#include "tools/info/job.h"
#include "tools/info/program.h"
#include "tools/info/search.h"

#define COMMAND "info"

static const char usage[] =
    "Usage: [mpiexec ...] empich info [OPTION]...\n"
    "       empich info [OPTION]... PROGRAM\n"
    "       empich info [OPTION]... ENV\n"
    "Show the cipher, wire, interface, threads, key source and tuning table that a job would\n"
    "use, and why, and time each cipher. Under mpiexec, check that every host reaches and\n"
    "authenticates every other. With PROGRAM, say whether it would run encrypted; it is\n"
    "not run. With the folder of a conda environment or a venv, say whether it is adopted.\n\n"
    "  -f, --format NAME  text (default) or json\n"
    "  -h, --help         show this text\n\n"
    "Exit status: 0 if all is well, 1 if a host cannot be reached, PROGRAM would not run\n"
    "encrypted or ENV is not adopted, 2 for a mistake in the options.\n";

/* A program in PATH comes before a folder of its name. */
static bool names_folder(const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    return !em_info_find_program(name, path) && stat(name, &status) == 0 && S_ISDIR(status.st_mode);
}

int em_info_main(int argc, char **argv)
{
    static const struct option known[] = {
        {"format", required_argument, NULL, 'f'}, {"help", no_argument, NULL, 'h'}, {0}};
    static const char *const formats[] = {[EM_INFO_TEXT] = "text", [EM_INFO_JSON] = "json", NULL};
    em_info_format format = EM_INFO_TEXT;
    for (int code = 0; (code = getopt_long(argc, argv, ":f:h", known, NULL)) != -1;) {
        if (code == 'h') {
            fputs(usage, stdout);
            return em_cli_finish(EM_EXIT_OK);
        }
        if (code != 'f')
            em_cli_refuse_option(COMMAND, code, argv);
        format = (em_info_format)em_cli_read_name(COMMAND, optarg, "format", formats);
    }
    if (argc - optind > 1)
        em_cli_refuse(COMMAND, "name one program, without its arguments");
    if (optind == argc)
        return em_info_describe_job(format);
    return names_folder(argv[optind]) ? em_info_describe_environment(argv[optind], format)
                                      : em_info_describe_program(argv[optind], format);
}
