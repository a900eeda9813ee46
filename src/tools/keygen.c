/* empich keygen: writes a key file. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "keys/key_file.h"
#include "tools/cli.h"
#include "tools/keygen.h"

static const char usage[] =
    "Usage: empich keygen [FILE]\n"
    "\n"
    "Write a new key to FILE, readable by its owner alone. An existing file is never\n"
    "overwritten. FILE defaults to where jobs look for it: $" EM_KEY_FILE_SETTING ",\n"
    "or else empich/key in $XDG_CONFIG_HOME (~/.config).\n"
    "\n"
    "Most jobs need none: not under Slurm with MUNGE, nor when Encrypted MPICH's mpiexec\n"
    "starts them on one host or through ssh, rsh or a site's wrapper. A key file, the same\n"
    "on every host, is for Slurm without MUNGE, the launchers manual and pbs, and another\n"
    "MPI's mpiexec.\n"
    "\n"
    "The default file is refused on a network file system that is not known to be\n"
    "encrypted, because the key would cross the network. A file that you name is used.\n";

int em_keygen_main(int argc, char **argv)
{
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    optind = 0;
    int option = getopt_long(argc, argv, ":h", options, NULL);
    if (option == 'h') {
        (void)fputs(usage, stdout);
        return em_cli_finish(EM_EXIT_OK);
    }
    if (option != -1)
        em_cli_refuse_option("keygen", option, argv);
    if (argc - optind > 1 || (optind < argc && !*argv[optind]))
        em_cli_refuse("keygen", "give the name of one file, or none");

    char path[PATH_MAX];
    em_error error;
    const char *setting = optind < argc ? argv[optind] : getenv(EM_KEY_FILE_SETTING);
    if (em_key_file_path(path, setting, &error) || em_key_file_create(path, &error)) {
        (void)fprintf(stderr, "empich keygen: %s\n", error.text);
        return EM_EXIT_FAILED;
    }
    printf("Wrote %s\n", path);
    return em_cli_finish(EM_EXIT_OK);
}
