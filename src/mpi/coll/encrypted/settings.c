#include "mpi/coll/encrypted/settings.h"

#include "crypto/kdf.h"
#include "job/abort.h"
#include "job/agreement.h"
#include "job/mpich.h"
#include "job/report.h"
#include "mpi/coll/encrypted/tuning/select.h"

#define SMALLEST_PIECE_BYTES 64

static em_table table;

/* Of the rules and not of the file, so copies that were saved differently still agree. */
static void agree_on_table(void)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (out)
        em_table_write(&table, NULL, out);
    if (!out || fclose(out) != 0)
        em_out_of_memory();
    uint8_t digest[EM_HASH_BYTES];
    em_hash(digest, text, size, "", 0);
    MPL_direct_free(text);
    char value[] = "rules with digest 0123456789abcdef";
    for (size_t i = 0; i < 8; i++)
        snprintf(value + strlen("rules with digest ") + 2 * i, 3, "%02x", digest[i]);
    em_agree_on("MPIR_CVAR_ENCRYPT_TUNING_FILE", value);
}

static void load_table(void)
{
    const char *path = MPIR_CVAR_ENCRYPT_TUNING_FILE;
    em_error error;
    if ((path[0] && em_table_read(&table, path, &error) != 0) ||
        em_table_complete(&table, &error) != 0)
        em_abort("bad tuning table %s. Mend it, or unset MPIR_CVAR_ENCRYPT_TUNING_FILE to use the "
                 "built-in one.",
                 error.text);
    agree_on_table();
    em_report_fact("table", path[0] ? path : "built-in");
    em_report_fact("table_why", path[0] ? "MPIR_CVAR_ENCRYPT_TUNING_FILE names it"
                                        : "MPIR_CVAR_ENCRYPT_TUNING_FILE is not set");
}

static size_t read_piece_size(void)
{
    int size = MPIR_CVAR_ENCRYPT_PIECE_SIZE;
    if (size != 0 && (size < SMALLEST_PIECE_BYTES || (size_t)size > EM_SLOT_BYTES))
        em_abort("MPIR_CVAR_ENCRYPT_PIECE_SIZE is %d; use %d to %zu bytes, or 0 for the default.",
                 size, SMALLEST_PIECE_BYTES, EM_SLOT_BYTES);
    char value[16];
    snprintf(value, sizeof value, "%d", size);
    em_agree_on("MPIR_CVAR_ENCRYPT_PIECE_SIZE", value);
    return (size_t)size;
}

static void agree_on_forced(void)
{
    char value[256] = "";
    for (em_family family = 0; family < EM_FAMILY_COUNT; family++) {
        em_algorithm_id forced;
        em_error error;
        if (em_select_forced(family, &forced, &error) != 0)
            em_abort("%s", error.text);
        if (family != EM_ALLREDUCE_FAMILY && forced != EM_ALGORITHM_COUNT)
            snprintf(value + strlen(value), sizeof value - strlen(value), "%s%s=%s",
                     value[0] ? "," : "", em_family_name(family), em_algorithms[forced].name);
    }
    em_agree_on("MPIR_CVAR_ENCRYPT_ALLREDUCE", em_coll_forced_name());
    em_agree_on("MPIR_CVAR_ENCRYPT_ALGORITHMS", value[0] ? value : "empty");
}

void em_coll_settings_load(em_process *process)
{
    em_select_init(&table,
                   (em_forcing){&MPIR_CVAR_ENCRYPT_ALLREDUCE, &MPIR_CVAR_ENCRYPT_ALGORITHMS});
    agree_on_forced();
    process->piece_size = read_piece_size();
    load_table();
}

void em_coll_settings_free(void)
{
    em_table_free(&table);
}

const char *em_coll_forced_name(void)
{
    em_algorithm_id forced = em_algorithm_named(EM_ALLREDUCE_FAMILY, MPIR_CVAR_ENCRYPT_ALLREDUCE);
    return forced != EM_ALGORITHM_COUNT ? em_algorithms[forced].name : "auto";
}
