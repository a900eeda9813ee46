/* What the subcommands of empich share: exit codes and the reading of option values.
 * Plain C, because the timing code that uses it also builds with other MPI libraries. */
#ifndef EM_TOOLS_CLI_H
#define EM_TOOLS_CLI_H

#include <stdbool.h>
#include <stddef.h>

enum { EM_EXIT_OK = 0, EM_EXIT_FAILED = 1, EM_EXIT_USAGE = 2 };

enum { EM_CLI_MAX_ITEMS = 256 };

/* Prints "empich COMMAND: message" and where to find help, and exits with EM_EXIT_USAGE. */
_Noreturn void em_cli_refuse(const char *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Refuses what getopt_long rejected with `code` (':' or '?'); its option string starts with ':'. */
_Noreturn void em_cli_refuse_option(const char *command, int code, char **argv);

/* Cuts `text` at its commas, in place, and returns the number of items. Refuses an empty list. */
int em_cli_split(const char *command, char *text, char *items[EM_CLI_MAX_ITEMS]);

/* The index of `text`, in any letter case, in `names`, which ends with NULL. `what` is their kind.
 */
int em_cli_read_name(const char *command, const char *text, const char *what,
                     const char *const *names);

/* Reads a list such as "0,1K,64K..4M", where a range doubles from its start. Returns its length. */
int em_cli_read_sizes(const char *command, char *text, size_t sizes[EM_CLI_MAX_ITEMS]);

/* Reads a duration in seconds: above zero, at most an hour. */
double em_cli_read_seconds(const char *command, const char *text);

/* Flushes standard output. Returns `status`, or EM_EXIT_FAILED if any output was lost. */
int em_cli_finish(int status);

#endif
