#include "tools/bench/output.h"

#include <stdio.h>

#define MICROSECONDS 1e6

const char *const em_format_names[] = {"table", "csv", "json", NULL};

void em_output_begin(const em_output *output)
{
    if (output->format == EM_FORMAT_TABLE)
        printf("hosts: %d, ranks: %d; microseconds per call or message\n"
               "%-26s %-6s %-4s %10s %11s %11s %11s %9s  %s\n",
               output->hosts, output->ranks, "case", "type", "op", "bytes", "median", "fastest",
               "slowest", "MB/s", "result");
    else if (output->format == EM_FORMAT_CSV)
        puts("case,type,op,bytes,hosts,ranks,samples,median_us,fastest_us,slowest_us,correct");
    else
        putchar('[');
}

void em_output_add(em_output *output, const em_point *point, const em_timing *timing)
{
    const char *name = point->kind->name;
    const char *type = point->kind->reduces ? em_element_names[point->element] : "";
    const char *op = point->kind->reduces ? em_operation_names[point->operation] : "";
    const char *correct = timing->correct ? "true" : "false";
    double median = timing->median * MICROSECONDS;
    double fastest = timing->fastest * MICROSECONDS;
    double slowest = timing->slowest * MICROSECONDS;
    char hidden[32] = "";
    if (point->kind->overlaps && output->format == EM_FORMAT_TABLE)
        snprintf(hidden, sizeof hidden, ", %.0f%% hidden", 100 * timing->hidden);
    else if (point->kind->overlaps)
        snprintf(hidden, sizeof hidden, ", \"hidden\": %.3f", timing->hidden);

    if (output->format == EM_FORMAT_TABLE)
        printf("%-26s %-6s %-4s %10zu %11.2f %11.2f %11.2f %9.1f  %s%s\n", name, type, op,
               point->bytes, median, fastest, slowest, (double)point->bytes / median,
               timing->correct ? "ok" : "WRONG", hidden);
    else if (output->format == EM_FORMAT_CSV)
        printf("%s,%s,%s,%zu,%d,%d,%d,%.4f,%.4f,%.4f,%s\n", name, type, op, point->bytes,
               output->hosts, output->ranks, timing->samples, median, fastest, slowest, correct);
    else
        printf("%s\n{\"case\": \"%s\", \"type\": \"%s\", \"op\": \"%s\", \"bytes\": %zu, "
               "\"hosts\": %d, \"ranks\": %d, \"samples\": %d, \"median_us\": %.4f, "
               "\"fastest_us\": %.4f, \"slowest_us\": %.4f, \"correct\": %s%s}",
               output->rows ? "," : "", name, type, op, point->bytes, output->hosts, output->ranks,
               timing->samples, median, fastest, slowest, correct, hidden);
    output->rows++;
    fflush(stdout);
}

void em_output_end(const em_output *output)
{
    if (output->format == EM_FORMAT_JSON)
        puts("\n]");
}
