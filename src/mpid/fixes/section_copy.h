/* Contiguous copies of array sections, for calls in which no one datatype could describe them:
 * collectives, partitioned messages, and packed buffers. Only bytes that the call changed go back,
 * so a program may use the section's other cells meanwhile. */
#ifndef EM_MPID_FIXES_SECTION_COPY_H
#define EM_MPID_FIXES_SECTION_COPY_H

#include "mpid/fixes/section.h"

#include <stdbool.h>

typedef struct em_section_copy em_section_copy;

/* Adds a copy to a call's list, and returns the buffer to give the call. */
EM_FOR_FORTRAN void *MPIR_F08_section_copy(em_section section, bool is_output,
                                           em_section_copy **copies);

/* After the call. The copies last as long as its `request`, if that is not NULL. */
EM_FOR_FORTRAN void MPIR_F08_section_copies_used(em_section_copy *copies,
                                                 const MPI_Request *request);

/* Hooks for requests of any language. One is complete; one is about to go. */
void em_section_copies_complete(MPI_Request request);
void em_section_copies_free(MPI_Request request);

/* mpi_f08 calls these in place of the MPI functions that they are named after. */
EM_FOR_FORTRAN int MPIR_F08_Start(MPI_Request *request);
EM_FOR_FORTRAN int MPIR_F08_Startall(int count, MPI_Request requests[]);
EM_FOR_FORTRAN int MPIR_F08_Pready(int partition, MPI_Request request);
EM_FOR_FORTRAN int MPIR_F08_Pready_range(int low, int high, MPI_Request request);
EM_FOR_FORTRAN int MPIR_F08_Pready_list(int length, const int partitions[], MPI_Request request);
EM_FOR_FORTRAN int MPIR_F08_Parrived(MPI_Request request, int partition, int *flag);
EM_FOR_FORTRAN int MPIR_F08_Request_get_status(MPI_Request request, int *flag, MPI_Status *status);
EM_FOR_FORTRAN int MPIR_F08_Request_get_status_all(int count, MPI_Request requests[], int *flag,
                                                   MPI_Status *statuses);
EM_FOR_FORTRAN int MPIR_F08_Request_get_status_any(int count, MPI_Request requests[], int *index,
                                                   int *flag, MPI_Status *status);
EM_FOR_FORTRAN int MPIR_F08_Request_get_status_some(int count, MPI_Request requests[], int *found,
                                                    int indices[], MPI_Status *statuses);

#endif
