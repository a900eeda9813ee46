/* Reads and writes of MPI-IO that need more than ROMIO gives them. */
#ifndef EM_MPID_FIXES_FILE_ACCESS_H
#define EM_MPID_FIXES_FILE_ACCESS_H

#include <mpi.h>
#include <stdbool.h>

/* An access through an external32 view becomes one of plain bytes. */
typedef struct {
    void *bytes;
    MPI_Count size;
    MPI_Status status; /* of the access of bytes, as is the request */
    MPI_Request request;

    bool is_read;
    void *data;
    MPI_Count count;
    MPI_Datatype type;
    MPI_Request outer_request;
    int error;
} em_converted_access;

/* False for plain bytes, and for arguments that the call will refuse. */
bool em_access_needs_converting(MPI_Count count, MPI_Datatype type);

em_converted_access *em_access_convert(bool is_read, const void *data, MPI_Count count,
                                       MPI_Datatype type);

/* Each takes what the access of bytes returned, returns that, and disposes of `access`. */
int em_access_finish(em_converted_access *access, int error, MPI_Status *status);
int em_access_finish_later(em_converted_access *access, int error, MPI_Request *request);

/* A program may free a datatype while a request still uses it. */
void em_access_hold_type(MPI_Datatype type);
void em_access_release_type(MPI_Datatype type);

/* Completes an asynchronous transfer that has ended: the kernel moves at most 2 GiB at a time.
 * Returns an errno, or 0. */
struct aiocb;
int em_access_finish_aio(struct aiocb *transfer, bool is_write, MPI_Offset *moved);

#endif
