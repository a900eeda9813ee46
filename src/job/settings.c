#include "job/settings.h"

#include <ctype.h>
#include <strings.h>

#include "base/size.h"
#include "base/workers.h"
#include "job/cipher.h"
#include "job/mpich.h"
#include "net/tcp/liveness.h"

#define PREFIX "MPIR_CVAR_ENCRYPT_"
#define NAME_MAX_BYTES 96

/* Levenshtein distance, ignoring letter case. */
static int edit_distance(const char *a, const char *b)
{
    int row[NAME_MAX_BYTES + 1];
    int size = (int)strnlen(b, NAME_MAX_BYTES);
    for (int j = 0; j <= size; j++)
        row[j] = j;
    for (; *a; a++) {
        int diagonal = row[0]++;
        for (int j = 1; j <= size; j++) {
            int changed = diagonal + (toupper((unsigned char)*a) != b[j - 1]);
            diagonal = row[j];
            row[j] = MPL_MIN(changed, MPL_MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[size];
}

static const char *nearest_setting(const char *name)
{
    const char *nearest = NULL;
    int least = INT_MAX;
    for (unsigned i = 0; i < utarray_len(cvar_table); i++) {
        const char *known = ((cvar_table_entry_t *)utarray_eltptr(cvar_table, i))->name;
        int distance =
            strncmp(known, PREFIX, strlen(PREFIX)) ? INT_MAX : edit_distance(name, known);
        if (distance < least) {
            least = distance;
            nearest = known;
        }
    }
    return nearest;
}

static void point_out_misspelt_names(void)
{
    for (char **entry = environ; *entry; entry++) {
        if (strncasecmp(*entry, PREFIX, strlen(PREFIX) - 1) != 0)
            continue;
        char name[NAME_MAX_BYTES];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
        const char *nearest = nearest_setting(name);
        if (nearest && strcmp(name, nearest) != 0)
            fprintf(stderr,
                    "Encrypted MPICH: %s is not a setting and is ignored. Did you mean %s?\n", name,
                    nearest);
    }
}

static int read_wire(em_net_config *config, em_error *error)
{
    const char *name = MPIR_CVAR_ENCRYPT_WIRE;
    if (!name[0] || strcasecmp(name, "tcp") == 0) {
        config->wire_type = &em_wire_tcp;
        return 0;
    }
    if (strcasecmp(name, "ucx") != 0)
        return em_fail(error, "MPIR_CVAR_ENCRYPT_WIRE is \"%s\". Set it to tcp or ucx.", name);
#ifdef HAVE_UCX
    config->wire_type = &em_wire_ucx;
    return 0;
#else
    return em_fail(error,
                   "MPIR_CVAR_ENCRYPT_WIRE is ucx, but this build has no UCX. Set it to tcp, "
                   "or build again with UCX's development files installed.");
#endif
}

static int read_chunk_size(em_net_config *config, em_error *error)
{
    const char *text = MPIR_CVAR_ENCRYPT_CHUNK_SIZE;
    if (!text[0] || strcmp(text, "0") == 0 || strcasecmp(text, "auto") == 0)
        return 0;
    if (em_parse_size(text, &config->chunk_bytes) && config->chunk_bytes >= EM_CHUNK_MIN_BYTES &&
        config->chunk_bytes <= EM_CHUNK_MAX_BYTES)
        return 0;
    return em_fail(
        error,
        "MPIR_CVAR_ENCRYPT_CHUNK_SIZE is \"%s\". Set it to a size from 1K to 1M, such as "
        "65536 or 64K, or unset it.",
        text);
}

static int check_range(const char *name, int value, int low, int high, em_error *error)
{
    if (value >= low && value <= high)
        return 0;
    return em_fail(error, "%s is %d. Set it to a whole number from %d to %d, or unset it.", name,
                   value, low, high);
}

#define CHECK_RANGE(setting, low, high) check_range(#setting, setting, low, high, error)

int em_read_settings(em_net_config *config, em_error *error)
{
    if (MPIR_Process.rank == 0)
        point_out_misspelt_names();
    MPIR_T_cvar_range_value_t ports = MPIR_CVAR_CH3_PORT_RANGE;
    if (read_wire(config, error) || em_job_cipher_choose(error) || read_chunk_size(config, error) ||
        CHECK_RANGE(MPIR_CVAR_ENCRYPT_THREADS, 0, EM_THREADS_MAX) ||
        CHECK_RANGE(MPIR_CVAR_ENCRYPT_TIMEOUT, 1, EM_TIMEOUT_MAX_SECONDS) ||
        CHECK_RANGE(MPIR_CVAR_ENCRYPT_REKEY_BYTES, EM_REKEY_BYTES_MIN, EM_REKEY_BYTES_MAX) ||
        check_range("The low end of MPIR_CVAR_PORT_RANGE", ports.low, 0, UINT16_MAX, error) ||
        check_range("The high end of MPIR_CVAR_PORT_RANGE", ports.high, ports.low, UINT16_MAX,
                    error))
        return -1;
    config->cipher = em_job_cipher();
    config->rekey_bytes = (uint64_t)MPIR_CVAR_ENCRYPT_REKEY_BYTES;
    config->wire_options.interface = MPIR_CVAR_ENCRYPT_IFACE;
    config->wire_options.port_low = ports.low;
    config->wire_options.port_high = ports.high;
    config->wire_options.timeout_seconds = MPIR_CVAR_ENCRYPT_TIMEOUT;
    config->wire_options.allow_ucx_tcp = MPIR_CVAR_ENCRYPT_UCX_TCP;
    return 0;
}
