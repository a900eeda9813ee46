#include "pm/complain.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

static char first[sizeof(em_error)];
static atomic_bool first_is_claimed, first_is_written;
static char subject[32];

void em_complain_for_spawned_job(int number)
{
    (void)snprintf(subject, sizeof subject, "spawned job %d: ", number);
}

void em_complain(const char *format, ...)
{
    char text[2 * sizeof(em_error)];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!atomic_exchange(&first_is_claimed, true)) {
        (void)snprintf(first, sizeof first, "%.*s", (int)sizeof first - 1, text);
        first_is_written = true;
    }
    (void)dprintf(STDERR_FILENO, "Encrypted MPICH: %s%s\n", subject, text);
}

const char *em_first_complaint(void)
{
    return first_is_written ? first : NULL;
}

void em_refuse(const char *feature, const char *cure)
{
    em_give_up("%s is not supported, because its connections would be neither encrypted nor "
               "authenticated. %s",
               feature, cure);
}
