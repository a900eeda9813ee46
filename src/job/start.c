#include "job/start.h"

#include "job/abort.h"
#include "job/audit.h"
#include "job/mpich.h"
#include "job/reserve.h"

#define PREFIX "MPIR_CVAR_ENCRYPT_"

static em_error malformed;

static void set_aside(const char *name, const char *cure)
{
    em_fail(&malformed, "%s is \"%s\". Set it to %s, or unset it.", name, getenv(name), cure);
    unsetenv(name);
}

void em_set_aside_malformed_settings(void)
{
    /* MPICH copies the settings' names next, and only asserts that it could. */
    if (!em_reserve_would_fit())
        em_out_of_memory();
    static const char *const numbers[] = {PREFIX "THREADS", PREFIX "TIMEOUT", PREFIX "REKEY_BYTES",
                                          PREFIX "PIECE_SIZE"};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        const char *text = getenv(numbers[i]);
        char *end = "";
        long value = text ? strtol(text, &end, 10) : 0;
        if (*end || value < INT_MIN || value > INT_MAX)
            set_aside(numbers[i], "a whole number below 2^31, with no unit");
    }
    static const char *const switches[] = {PREFIX "REPORT", PREFIX "UCX_TCP"};
    for (size_t i = 0; i < sizeof switches / sizeof *switches; i++) {
        if (MPL_env2bool(switches[i], &(int){0}) < 0)
            set_aside(switches[i], "1 or 0");
    }
}

void em_start_with_launcher(void)
{
    em_error error;
    if (!em_reserve_hold())
        em_out_of_memory();
    if (em_audit_start(&error) != 0)
        em_abort("%s", error.text);
    if (malformed.text[0])
        em_abort("%s", malformed.text);
}
