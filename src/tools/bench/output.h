/* Benchmark results on standard output, a row as soon as it is measured. For rank 0 only. */
#ifndef EM_TOOLS_BENCH_OUTPUT_H
#define EM_TOOLS_BENCH_OUTPUT_H

#include "tools/bench/point.h"

typedef enum { EM_FORMAT_TABLE, EM_FORMAT_CSV, EM_FORMAT_JSON } em_format;

/* In the order of the enum, ending with NULL. */
extern const char *const em_format_names[];

typedef struct {
    em_format format;
    int hosts, ranks;
    int rows;
} em_output;

void em_output_begin(const em_output *output);
void em_output_add(em_output *output, const em_point *point, const em_timing *timing);
void em_output_end(const em_output *output);

#endif
