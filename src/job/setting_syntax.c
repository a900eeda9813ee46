#include "job/setting_syntax.h"

#include "job/mpich.h"

#define PREFIX "MPIR_CVAR_ENCRYPT_"

static _Noreturn void refuse_syntax(const char *name, const char *cure)
{
    fprintf(stderr, "Encrypted MPICH: %s is \"%s\". Set it to %s, or unset it.\n", name,
            getenv(name), cure);
    exit(1);
}

void em_check_setting_syntax(void)
{
    static const char *const numbers[] = {PREFIX "THREADS", PREFIX "TIMEOUT", PREFIX "REKEY_BYTES",
                                          PREFIX "PIECE_SIZE"};
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        const char *text = getenv(numbers[i]);
        char *end = "";
        long value = text ? strtol(text, &end, 10) : 0;
        if (*end || value < INT_MIN || value > INT_MAX)
            refuse_syntax(numbers[i], "a whole number below 2^31, with no unit");
    }
    static const char *const switches[] = {PREFIX "REPORT", PREFIX "UCX_TCP"};
    for (size_t i = 0; i < sizeof switches / sizeof *switches; i++) {
        if (MPL_env2bool(switches[i], &(int){0}) < 0)
            refuse_syntax(switches[i], "1 or 0");
    }
}
