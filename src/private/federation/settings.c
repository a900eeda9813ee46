#include "private/federation/settings.h"

#include <float.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "private/federation/federation.h"

#define DEFAULT_JOIN_SECONDS 900
#define DEFAULT_LANES 16

/* Leaves `number` as it is if the key is not set. The decimal mark is a point in any locale. */
static int read_number(MPI_Info info, const char *key, double most, const char *wanted,
                       double *number, em_error *error)
{
    char text[MPI_MAX_INFO_VAL + 1], *end = text;
    int size = sizeof text, is_set = 0;
    MPI_Info_get_string(info, key, &size, text, &is_set);
    if (!is_set)
        return 0;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (plain) {
        *number = strtod_l(text, &end, plain);
        freelocale(plain);
    }
    if (end == text || end[strspn(end, " \t\r\n")] || !(*number > 0 && *number <= most))
        return em_fail(error, "the info key %s is \"%.40s\". Give %s", key, text, wanted);
    return 0;
}

static void read_variable(const char *name, void *value)
{
    int index = 0, count = 0;
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    if (MPI_T_cvar_get_index(name, &index) != MPI_SUCCESS ||
        MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) != MPI_SUCCESS)
        return;
    MPI_T_cvar_read(handle, value);
    MPI_T_cvar_handle_free(&handle);
}

static void read_variables(em_federation_settings *settings)
{
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    if (MPI_T_init_thread(level, &level) != MPI_SUCCESS)
        return;
    read_variable("MPIR_CVAR_ENCRYPT_TIMEOUT", &settings->outage_seconds);
    read_variable("MPIR_CVAR_CH3_PORT_RANGE", settings->ports);
    read_variable("MPIR_CVAR_ENCRYPT_IFACE", settings->interface);
    MPI_T_finalize();
}

int em_federation_read_settings(em_federation_settings *settings, MPI_Info info, em_error *error)
{
    *settings =
        (em_federation_settings){.join_seconds = DEFAULT_JOIN_SECONDS, .outage_seconds = 60};
    read_variables(settings);
    const char *lanes_wanted = "a whole number from 1 to 64";
    _Static_assert(EM_LANES_MAX == 64, "the text names the limit");
    double lanes = DEFAULT_LANES;
    if (read_number(info, "bound", DBL_MAX, "a number above 0, such as 100 or 2.5e-3",
                    &settings->bound, error) ||
        read_number(info, "timeout", 1e9, "a number of seconds above 0", &settings->join_seconds,
                    error) ||
        read_number(info, "lanes", EM_LANES_MAX, lanes_wanted, &lanes, error))
        return -1;
    settings->lanes = (int)lanes;
    if (settings->lanes != lanes)
        return em_fail(error, "the info key lanes is %g. Give %s", lanes, lanes_wanted);
    return 0;
}
