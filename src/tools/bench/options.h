/* The command line of `empich bench`. */
#ifndef EM_TOOLS_BENCH_OPTIONS_H
#define EM_TOOLS_BENCH_OPTIONS_H

#include "tools/bench/output.h"
#include "tools/bench/point.h"
#include "tools/cli.h"

typedef struct {
    const em_case *cases[EM_CLI_MAX_ITEMS];
    size_t sizes[EM_CLI_MAX_ITEMS];
    int elements[EM_CLI_MAX_ITEMS];
    int operations[EM_CLI_MAX_ITEMS];
    int case_count, size_count, element_count, operation_count;
    double seconds;
    em_format format;
} em_bench_options;

/* MPI_Init itself. It happens once, so it has no functions: the caller times it. */
extern const em_case em_case_init;

/* The case called `name`, in any letter case, or NULL. */
const em_case *em_case_find(const char *name);

/* Exits after --help or a mistake. Calls no MPI. */
void em_bench_read_options(int argc, char **argv, em_bench_options *options);

#endif
