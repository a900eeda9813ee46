/* empich identity: writes a party's private key, and prints its line of a roster. */
#include "tools/identity.h"

#include <getopt.h>
#include <stdio.h>
#include <unistd.h>

#include "keys/identity.h"
#include "tools/cli.h"

#define COMMAND "identity"

static const char usage[] =
    "Usage: empich identity FILE --name NAME [--address HOST:PORT]\n"
    "       empich identity FILE [--address HOST:PORT]\n"
    "\n"
    "Write a party's private key to FILE, readable by its owner alone, and print the\n"
    "party's line of a roster. An existing file is never overwritten. Without --name,\n"
    "print the line of an existing FILE again.\n"
    "\n"
    "  -n, --name NAME          letters, digits, '.', '_' and '-'\n"
    "  -a, --address HOST:PORT  where the other parties reach this one. Without it, this\n"
    "                           party can only call those that have an address\n"
    "  -h, --help               show this text\n"
    "\n"
    "A roster is the lines of all parties, in any order. Pass them on by a way that\n"
    "nobody can change: whoever replaces a line takes that party's place.\n";

static int describe_existing(const char *path, em_party *party, em_error *error)
{
    em_identity *identity = em_secret_alloc(sizeof *identity);
    if (!identity)
        return em_fail(error, "out of memory");
    bool failed =
        em_identity_read(identity, path, error) || em_party_set_name(party, identity->name, error);
    em_public_key(party->public_key, identity->private_key);
    em_secret_free(identity, sizeof *identity);
    return failed ? -1 : 0;
}

int em_identity_main(int argc, char **argv)
{
    static const struct option options[] = {{"name", required_argument, NULL, 'n'},
                                            {"address", required_argument, NULL, 'a'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    em_party party = {0};
    em_error error;
    for (int code = 0; (code = getopt_long(argc, argv, ":n:a:h", options, NULL)) != -1;) {
        if (code == 'h') {
            (void)fputs(usage, stdout);
            return em_cli_finish(EM_EXIT_OK);
        }
        if (code != 'n' && code != 'a')
            em_cli_refuse_option(COMMAND, code, argv);
        if ((code == 'n' ? em_party_set_name : em_party_set_address)(&party, optarg, &error))
            em_cli_refuse(COMMAND, "%s", error.text);
    }
    if (argc - optind != 1 || !*argv[optind])
        em_cli_refuse(COMMAND, "give the name of one file");
    const char *path = argv[optind];
    if (!*party.name && access(path, F_OK) != 0)
        em_cli_refuse(COMMAND, "a new identity needs --name NAME");

    if ((*party.name ? em_identity_create : describe_existing)(path, &party, &error)) {
        (void)fprintf(stderr, "empich " COMMAND ": %s\n", error.text);
        return EM_EXIT_FAILED;
    }
    em_party_print(&party, stdout);
    return em_cli_finish(EM_EXIT_OK);
}
