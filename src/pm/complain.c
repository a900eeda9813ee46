#include "pm/complain.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void em_complain(const char *format, ...)
{
    char text[2 * sizeof(em_error)];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)dprintf(STDERR_FILENO, "Encrypted MPICH: %s\n", text);
}

void em_refuse(const char *feature, const char *cure)
{
    em_give_up("%s is not supported, because its connections would be neither encrypted nor "
               "authenticated. %s",
               feature, cure);
}
