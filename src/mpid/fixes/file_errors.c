#include "mpid/fixes/file_errors.h"

#include "job/mpich.h"

#include <fcntl.h>

#define ERRNO_LIMIT 256

static _Thread_local int raised_error;

/* ROMIO keeps an errno only as its text. 0 if there is none. */
static int errno_in(int error)
{
    char text[4096];
    MPIR_Err_get_string(error, text, sizeof text, NULL);
    int found = ERRNO_LIMIT - 1;
    while (found > 0 && !strstr(text, strerror(found)))
        found--;
    return found;
}

int em_file_error_summary(int error)
{
    return error == MPI_SUCCESS ? 0 : MPIR_ERR_GET_CLASS(error) * ERRNO_LIMIT + errno_in(error);
}

int em_file_error_shared(int error, int summary)
{
    if (error != MPI_SUCCESS || summary == 0)
        return error;
    int cause = summary % ERRNO_LIMIT;
    char text[128];
    snprintf(text, sizeof text, "on another rank%s%s", cause ? ": " : "",
             cause ? strerror(cause) : "");
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, __func__, __LINE__,
                                summary / ERRNO_LIMIT, "**io", "**io %s", text);
}

int em_file_error_agree(MPI_Comm comm, int error)
{
    int summary = em_file_error_summary(error);
    PMPI_Allreduce(MPI_IN_PLACE, &summary, 1, MPI_INT, MPI_MAX, comm);
    return em_file_error_shared(error, summary);
}

void em_file_unlock_after(int error, int descriptor)
{
    if (error != MPI_SUCCESS)
        fcntl(descriptor, F_SETLK, &(struct flock){.l_type = F_UNLCK, .l_whence = SEEK_SET});
}

int em_file_request_error(int error, MPI_Status *status)
{
    if (error != MPI_SUCCESS)
        raised_error = status->MPI_ERROR = error;
    return error;
}

int em_file_request_cause(int error)
{
    return error == raised_error ? error : MPI_SUCCESS;
}

bool em_file_error_was_raised(void)
{
    bool was_raised = raised_error != MPI_SUCCESS;
    raised_error = MPI_SUCCESS;
    return was_raised;
}

int MPIR_F08_File_create_errhandler(MPI_File_errhandler_function *function, MPI_Errhandler *handler)
{
    int error = PMPI_File_create_errhandler(function, handler);
    MPIR_Errhandler *made = NULL;
    if (error == MPI_SUCCESS)
        MPIR_Errhandler_get_ptr(*handler, made);
    if (made)
        made->language = MPIR_LANG__FORTRAN;
    return error;
}
