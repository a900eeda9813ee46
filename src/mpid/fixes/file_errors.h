/* How an error of MPI-IO reaches the program: on every rank, and through the file's handler. */
#ifndef EM_MPID_FIXES_FILE_ERRORS_H
#define EM_MPID_FIXES_FILE_ERRORS_H

#include "mpid/fixes/for_fortran.h"

#include <mpi.h>
#include <stdbool.h>

/* A code means nothing to another rank, so ranks exchange summaries of the class and the cause, and
 * keep the greatest. MPI_SUCCESS has the least. */
int em_file_error_summary(int error);

/* This rank's `error`, or else one like another rank's, or else MPI_SUCCESS. */
int em_file_error_shared(int error, int summary);

/* Collective: both of the above. */
int em_file_error_agree(MPI_Comm comm, int error);

/* An access that fails leaves its locks behind, and other ranks would wait for them for ever. */
void em_file_unlock_after(int error, int descriptor);

/* For the query function of a file's request, whose `error` has been to the file's handler.
 * Returns it, and keeps the call that completes the request from raising it on a communicator. */
int em_file_request_error(int error, MPI_Status *status);

/* `error` if it came from the last call of the above on this thread, or else MPI_SUCCESS. */
int em_file_request_cause(int error);

/* True, once, if the error that this thread is about to raise came from there. */
bool em_file_error_was_raised(void);

/* As MPI_File_create_errhandler, for a handler that expects Fortran's handle of the file. */
EM_FOR_FORTRAN int MPIR_F08_File_create_errhandler(MPI_File_errhandler_function *function,
                                                   MPI_Errhandler *handler);

#endif
