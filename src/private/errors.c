#include "private/errors.h"

#include <pthread.h>
#include <stdio.h>

/* MPI has only some thousands of codes, so the oldest gives way to the newest. */
#define CODES_KEPT 256

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int codes[CODES_KEPT];
static unsigned codes_made;

int em_raise(MPI_Comm comm, const char *call, int error_class, const em_error *error)
{
    char text[MPI_MAX_ERROR_STRING];
    (void)snprintf(text, sizeof text, "%.60s: %.*s", call, (int)sizeof text - 64, error->text);

    pthread_mutex_lock(&mutex);
    int *kept = &codes[codes_made++ % CODES_KEPT];
    if (*kept != MPI_SUCCESS) {
        MPI_Remove_error_string(*kept);
        MPI_Remove_error_code(*kept);
    }
    MPI_Add_error_code(error_class, kept);
    MPI_Add_error_string(*kept, text);
    int code = *kept;
    pthread_mutex_unlock(&mutex);

    MPI_Comm_call_errhandler(comm, code);
    return code;
}
