#include "job/abort.h"

#include <stdarg.h>

#include "job/audit.h"
#include "job/mpich.h"
#include "job/reserve.h"

void em_abort(const char *format, ...)
{
    em_error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.text, sizeof error.text, format, arguments);
    va_end(arguments);
    em_reserve_release();
    fflush(stdout);
    fprintf(stderr, "Encrypted MPICH: %s\n", error.text);
    fflush(stderr);
    em_audit_note_failure(error.text);
    MPIR_pmi_abort(1, error.text);
    abort(); /* not reached */
}

void em_out_of_memory(void)
{
    em_abort("rank %d is out of memory. Raise its limit (ulimit -v), or use fewer ranks per node "
             "or fewer unmatched messages.",
             MPIR_Process.rank);
}

void *em_alloc(size_t size)
{
    void *memory = malloc(size);
    if (!memory)
        em_out_of_memory();
    return memory;
}
