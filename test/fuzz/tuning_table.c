/* A tuning table's text. What is accepted answers every call, and reads the same once written. */
#include <string.h>

#include "../support/check.h"
#include "mpi/coll/encrypted/tuning/table.h"

static char *written(const em_table *table)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    em_table_write(table, NULL, out);
    CHECK(fclose(out) == 0);
    return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    em_table table, again;
    em_error error = {""};
    if (em_table_parse(&table, (const char *)data, size, &error) != 0) {
        CHECK(error.text[0] && !strchr(error.text, '\x1b') && !table.rules);
        return 0;
    }
    CHECK(em_table_complete(&table, &error) == 0);
    for (em_family family = 0; family < EM_FAMILY_COUNT; family++) {
        for (em_operation_kind kind = 0; kind < EM_OPERATION_KIND_COUNT; kind++) {
            em_table_key call = {EM_NO_LIMIT, EM_NO_LIMIT, EM_NO_LIMIT, kind};
            CHECK(em_family_has(family, em_table_find(&table, family, call)->algorithm));
        }
    }
    char *first = written(&table);
    CHECK(em_table_parse(&again, first, strlen(first), &error) == 0);
    char *second = written(&again);
    CHECK(strcmp(first, second) == 0);
    free(first);
    free(second);
    em_table_free(&table);
    em_table_free(&again);
    return 0;
}
