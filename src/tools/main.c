/* The empich command: picks a subcommand. */
#include "tools/adopt/adopt.h"
#include "tools/aggregate/aggregate.h"
#include "tools/bench/bench.h"
#include "tools/bfv/bfv.h"
#include "tools/cli.h"
#include "tools/identity.h"
#include "tools/info/info.h"
#include "tools/keygen.h"
#include "tools/library.h"
#include "tools/tune/tune.h"

#include <stdio.h>
#include <string.h>

/* The timing code also builds with other MPI libraries, so it does not check which it has. */
static int bench_main(int argc, char **argv)
{
    em_require_our_library("bench");
    return em_bench_main(argc, argv);
}

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"info", em_info_main, "show how a job would be protected, or which MPI a program loads"},
    {"keygen", em_keygen_main, "write a key file, for the few launchers that need one"},
    {"bench", bench_main, "time MPI calls on this cluster"},
    {"tune", em_tune_main, "find this cluster's fastest allreduce algorithms"},
    {"adopt", em_adopt_main, "make a conda environment or a venv use Encrypted MPICH"},
    {"identity", em_identity_main, "write a party's private key, and print its roster line"},
    {"aggregate", em_aggregate_main, "add up jobs' masked data, without being able to read it"},
    {"bfv", em_bfv_main, "make keys, encrypt, compute on ciphertext and decrypt"},
};
enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static void show_usage(FILE *stream)
{
    fputs("Usage: empich COMMAND [OPTION]...\n"
          "Set up, check and tune Encrypted MPICH.\n\n",
          stream);
    for (int i = 0; i < COMMAND_COUNT; i++)
        fprintf(stream, "  %-11s %s\n", commands[i].name, commands[i].summary);
    fputs("\n  -h, --help  show this text; after a command, that command's\n"
          "  --version   show the version\n",
          stream);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        show_usage(stderr);
        return EM_EXIT_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0) {
        show_usage(stdout);
        return em_cli_finish(EM_EXIT_OK);
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("empich (Encrypted MPICH) " EM_VERSION ", based on MPICH " MPICH_VERSION);
        return em_cli_finish(EM_EXIT_OK);
    }
    for (int i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    fprintf(stderr, "empich: unknown command '%s'\nTry 'empich --help'.\n", argv[1]);
    return EM_EXIT_USAGE;
}
