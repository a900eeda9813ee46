#include "tools/bfv/options.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COMMAND "bfv"
#define DEFAULT_DEPTH 2
#define DEFAULT_PLAIN_BITS 20

static const char usage[] =
    "Usage: empich bfv keygen [OPTION]... FOLDER\n"
    "       empich bfv encrypt --parameters FILE --public-key FILE VALUES -o OUT\n"
    "       mpiexec ... empich bfv add --parameters FILE A B -o OUT\n"
    "       mpiexec ... empich bfv multiply --parameters FILE --relin-keys FILE A B -o OUT\n"
    "       empich bfv decrypt --parameters FILE --secret-key FILE A [-o VALUES]\n"
    "Compute on encrypted integers, modulo a plain modulus t. Files are Microsoft SEAL's.\n"
    "A, B and OUT hold ciphertexts back to back. VALUES is text; - is standard input.\n\n"
    "keygen writes parameters, secret-key, public-key and relin-keys in FOLDER:\n"
    "  --depth N           multiplications in a row (default 2)\n"
    "  --plain-bits N      the size of t (default 20)\n"
    "  --degree N          in place of a depth: 1024 to 32768\n"
    "  --primes BITS,...   with --degree: their sizes (default: SEAL's)\n"
    "  --plain-modulus T   with --degree: t itself\n"
    "  --parameters FILE   in place of all those\n"
    "encrypt and decrypt:\n"
    "  --unsigned          values are from 0 to t - 1, not from -t/2 to t/2\n"
    "  --secret-key FILE   encrypts to half the size that --public-key does\n"
    "  --count N           decrypt only the first N values\n"
    "  --noise-budget      decrypt shows the least noise budget, in bits, and no values\n"
    "add and multiply:\n"
    "  --split             share each ciphertext and the keys among the ranks\n"
    "Others:\n"
    "  -o, --output FILE   appears once complete; never replaces a key or an input\n"
    "  --compression NAME  zstd, zlib or none (default: as the parameters' file, or zstd)\n"
    "  -q, --quiet         show no progress\n"
    "  -h, --help          show this text\n\n"
    "Never let whoever computed a file learn whether it could be decrypted.\n";

static const struct option known[] = {{"parameters", required_argument, NULL, 'P'},
                                      {"secret-key", required_argument, NULL, 'S'},
                                      {"public-key", required_argument, NULL, 'K'},
                                      {"relin-keys", required_argument, NULL, 'R'},
                                      {"output", required_argument, NULL, 'o'},
                                      {"compression", required_argument, NULL, 'z'},
                                      {"depth", required_argument, NULL, 'd'},
                                      {"degree", required_argument, NULL, 'n'},
                                      {"primes", required_argument, NULL, 'p'},
                                      {"plain-bits", required_argument, NULL, 'b'},
                                      {"plain-modulus", required_argument, NULL, 't'},
                                      {"count", required_argument, NULL, 'c'},
                                      {"split", no_argument, NULL, 's'},
                                      {"unsigned", no_argument, NULL, 'u'},
                                      {"noise-budget", no_argument, NULL, 'N'},
                                      {"quiet", no_argument, NULL, 'q'},
                                      {"help", no_argument, NULL, 'h'},
                                      {0}};

static const char *const action_names[] = {"keygen", "encrypt", "decrypt", "add", "multiply", NULL};

/* Options go by their codes above. Each pair in `clashes` excludes each other. */
static const struct {
    const char *needed, *allowed, *clashes;
    int operands;
    const char *operands_name;
} actions[] = {
    [EM_KEYGEN] = {"", "Pzdnpbtq", "dnbtPdPnPb", 1, "one folder"},
    [EM_ENCRYPT] = {"Po", "SKzuq", "SK", 1, "one file of values"},
    [EM_DECRYPT] = {"PS", "ocuNq", "NoNc", 1, "one file of ciphertexts"},
    [EM_ADD] = {"Po", "Rzsq", "", 2, "two files of ciphertexts"},
    [EM_MULTIPLY] = {"PRo", "zsq", "", 2, "two files of ciphertexts"},
};

static const char *name_of(int code)
{
    const struct option *option = known;
    while (option->val != code)
        option++;
    return option->name;
}

static int64_t read_number(int code, const char *text, int64_t least, int64_t most)
{
    char *end = NULL;
    errno = 0;
    int64_t number = strtoll(text, &end, 10);
    if (end == text || *end || errno || number < least || number > most)
        em_cli_refuse(COMMAND,
                      "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                      name_of(code), least, most, text);
    return number;
}

static void read_prime_bits(em_bfv_options *options, char *text)
{
    char *items[EM_CLI_MAX_ITEMS];
    options->primes = em_cli_split(COMMAND, text, items);
    for (int i = 0; i < options->primes; i++)
        options->prime_bits[i] = (int)read_number('p', items[i], 2, 60);
}

static void apply_option(em_bfv_options *options, int code, char **argv)
{
    static const char *const compressions[] = {"zstd", "zlib", "none", NULL};
    switch (code) {
    case 'P':
        options->parameters = optarg;
        break;
    case 'S':
        options->secret_key = optarg;
        break;
    case 'K':
        options->public_key = optarg;
        break;
    case 'R':
        options->relin_keys = optarg;
        break;
    case 'o':
        options->output = optarg;
        break;
    case 'z':
        options->compression =
            compressions[em_cli_read_name(COMMAND, optarg, "compression", compressions)];
        break;
    case 'd':
        options->depth = (int)read_number(code, optarg, 0, 1000);
        break;
    case 'n':
        options->degree = (int)read_number(code, optarg, 1, INT_MAX);
        break;
    case 'p':
        read_prime_bits(options, optarg);
        break;
    case 'b':
        options->plain_bits = (int)read_number(code, optarg, 2, 60);
        break;
    case 't':
        options->plain_modulus = read_number(code, optarg, 2, INT64_MAX);
        break;
    case 'c':
        options->count = read_number(code, optarg, 1, INT64_MAX);
        break;
    case 'h':
        fputs(usage, stdout);
        exit(em_cli_finish(EM_EXIT_OK));
    case ':':
    case '?':
        em_cli_refuse_option(COMMAND, code, argv);
    default:
        break;
    }
}

static void check_given(const em_bfv_options *options, const bool *given)
{
    const char *needed = actions[options->action].needed;
    for (const struct option *option = known; option->name; option++) {
        bool is_needed = strchr(needed, option->val);
        if (is_needed && !given[option->val])
            em_cli_refuse(COMMAND, "%s needs --%s FILE", options->name, option->name);
        if (given[option->val] && !is_needed &&
            !strchr(actions[options->action].allowed, option->val))
            em_cli_refuse(COMMAND, "%s does not take --%s", options->name, option->name);
    }
    for (const char *pair = actions[options->action].clashes; *pair; pair += 2)
        if (given[(int)pair[0]] && given[(int)pair[1]])
            em_cli_refuse(COMMAND, "give --%s or --%s, not both", name_of(pair[0]),
                          name_of(pair[1]));
    if ((given['p'] || given['t']) && !given['n'])
        em_cli_refuse(COMMAND, "--%s needs --degree", name_of(given['p'] ? 'p' : 't'));
    if (options->action == EM_ENCRYPT && !given['K'] && !given['S'])
        em_cli_refuse(COMMAND, "encrypt needs --public-key FILE or --secret-key FILE");
}

void em_bfv_read_options(int argc, char **argv, em_bfv_options *options)
{
    *options = (em_bfv_options){.depth = DEFAULT_DEPTH, .plain_bits = DEFAULT_PLAIN_BITS};
    bool given[CHAR_MAX] = {false};
    for (int code = 0; (code = getopt_long(argc, argv, ":o:qh", known, NULL)) != -1;) {
        apply_option(options, code, argv);
        given[code] = true;
    }
    if (optind == argc)
        em_cli_refuse(COMMAND, "say what to do: keygen, encrypt, decrypt, add or multiply");
    options->action = em_cli_read_name(COMMAND, argv[optind++], "action", action_names);
    options->name = action_names[options->action];
    check_given(options, given);
    if (argc - optind != actions[options->action].operands)
        em_cli_refuse(COMMAND, "%s takes %s", options->name,
                      actions[options->action].operands_name);
    memcpy(options->operands, argv + optind, (size_t)(argc - optind) * sizeof *argv);
    for (int i = 1; i < argc; i++)
        if (!*argv[i])
            em_cli_refuse(COMMAND, "a file's name is empty");
    if (options->output && strcmp(options->output, "-") == 0) {
        if (options->action != EM_DECRYPT)
            em_cli_refuse(COMMAND, "ciphertexts cannot go to standard output. Give -o a file");
        options->output = NULL;
    }
    options->split = given['s'];
    options->is_unsigned = given['u'];
    options->noise_budget = given['N'];
    options->quiet = given['q'];
}
