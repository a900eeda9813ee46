#include "tools/tune/rules.h"

#include "tools/cli.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void add_rule(em_table *table, em_rule rule)
{
    table->rules = reallocarray(table->rules, table->count + 1, sizeof rule);
    if (!table->rules) {
        fputs("empich tune: out of memory\n", stderr);
        exit(EM_EXIT_FAILED);
    }
    table->rules[table->count++] = rule;
}

static const em_algorithm *winner_for(const em_winners *winners, em_operation_kind kind)
{
    if (kind == EM_INTEGER_SUM)
        return winners->integer_sum;
    return kind == EM_FLOAT_SUM ? winners->float_sum : winners->any;
}

static bool needs_rules(em_operation_kind kind, const em_winners *winners, int count)
{
    for (int i = 0; i < count; i++)
        if (winner_for(&winners[i], kind) != winners[i].any)
            return true;
    return kind == EM_ANY_OPERATION;
}

void em_tune_add_rules(em_table *table, em_table_key layout, const size_t *sizes,
                       const em_winners *winners, int count)
{
    const em_operation_kind kinds[] = {EM_INTEGER_SUM, EM_FLOAT_SUM, EM_ANY_OPERATION};
    for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++) {
        if (!needs_rules(kinds[k], winners, count))
            continue;
        layout.operation = kinds[k];
        for (int i = 0; i < count; i++) {
            const em_algorithm *winner = winner_for(&winners[i], kinds[k]);
            bool is_last = i + 1 == count;
            if (!is_last && winner == winner_for(&winners[i + 1], kinds[k]))
                continue;
            /* The change is put halfway between two sizes, on a logarithmic scale. */
            layout.bytes =
                is_last ? EM_NO_LIMIT : (uint64_t)sqrt((double)sizes[i] * (double)sizes[i + 1]);
            add_rule(table, (em_rule){EM_ALLREDUCE_FAMILY, layout,
                                      (em_algorithm_id)(winner - em_algorithms)});
        }
    }
}

typedef struct {
    char target[PATH_MAX]; /* what a link points to, so that the link survives */
    char path[PATH_MAX + 32];
    FILE *file;
} draft;

static int cannot_write(const char *path, const char *cause, em_error *error)
{
    return em_fail(error, "cannot write '%s': %s; give -o another file", path, cause);
}

static int open_draft(draft *new_file, const char *path, em_error *error)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        if (errno != ENOENT)
            return cannot_write(path, strerror(errno), error);
        snprintf(new_file->target, PATH_MAX, "%s", path);
    } else if (!S_ISREG(status.st_mode)) {
        return cannot_write(path, "it is not a regular file", error);
    } else if (access(path, W_OK) != 0 || !realpath(path, new_file->target)) {
        return cannot_write(path, strerror(errno), error);
    }
    snprintf(new_file->path, sizeof new_file->path, "%s.%d", new_file->target, (int)getpid());
    new_file->file = fopen(new_file->path, "wxe");
    return new_file->file ? 0 : cannot_write(path, strerror(errno), error);
}

int em_tune_check_output(const char *path, em_error *error)
{
    draft new_file = {0};
    if (open_draft(&new_file, path, error) != 0 || !new_file.file)
        return -1;
    fclose(new_file.file);
    unlink(new_file.path);
    return 0;
}

int em_tune_save(em_table *table, const char *comment, const char *path, em_error *error)
{
    draft new_file = {0};
    if (open_draft(&new_file, path, error) != 0 || !new_file.file)
        return -1;
    em_table_write(table, comment, new_file.file);
    bool written = !ferror(new_file.file);
    if (fclose(new_file.file) == 0 && written && rename(new_file.path, new_file.target) == 0)
        return 0;
    cannot_write(path, strerror(errno), error);
    unlink(new_file.path);
    return -1;
}
