/* Why a call or a federation has failed. */
#ifndef EM_PRIVATE_FEDERATION_FAILURE_H
#define EM_PRIVATE_FEDERATION_FAILURE_H

#include <mpi.h>

#include "base/error.h"

/* It holds no pointer. Other parties read the text, so it names parties and says "this" of none. */
typedef struct {
    int error_class; /* MPI_SUCCESS while there is no failure */
    em_error reason;
} em_failure;

/* A link that has closed. Another lane may know why. */
#define EM_ERR_LINK_LOST MPI_ERR_PROC_ABORTED

#endif
