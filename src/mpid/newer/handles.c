/* MPI 5's conversions between handles and integers, and MPICH 4.3's test of a request. */
#include "job/mpich.h"
#include "mpid/newer/functions.h"

/* The integer is the one that Fortran uses. */
#define CONVERSIONS(kind, type)                                                                    \
    EM_NEWER_FUNCTION(int, MPI_##kind##_toint, type handle)                                        \
    {                                                                                              \
        return PMPI_##kind##_c2f(handle);                                                          \
    }                                                                                              \
    EM_NEWER_FUNCTION(type, MPI_##kind##_fromint, int number)                                      \
    {                                                                                              \
        return PMPI_##kind##_f2c(number);                                                          \
    }

CONVERSIONS(Comm, MPI_Comm)
CONVERSIONS(Errhandler, MPI_Errhandler)
CONVERSIONS(File, MPI_File)
CONVERSIONS(Group, MPI_Group)
CONVERSIONS(Info, MPI_Info)
CONVERSIONS(Message, MPI_Message)
CONVERSIONS(Op, MPI_Op)
CONVERSIONS(Request, MPI_Request)
CONVERSIONS(Session, MPI_Session)
CONVERSIONS(Type, MPI_Datatype)
CONVERSIONS(Win, MPI_Win)

/* Unlike MPI_Request_get_status, it makes no progress and calls nothing back. */
EM_NEWER_FUNCTION(int, MPIX_Request_is_complete, MPI_Request handle)
{
    MPIR_Request *request = NULL;
    if (handle != MPI_REQUEST_NULL)
        MPIR_Request_get_ptr(handle, request);
    return !request || !MPIR_Request_is_active(request) || MPIR_Request_is_complete(request);
}
