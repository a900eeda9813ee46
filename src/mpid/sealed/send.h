/* The only way for a payload to leave a node without being encrypted here. */
#ifndef EM_SEALED_SEND_H
#define EM_SEALED_SEND_H

#include "job/mpich.h"
#include "net/concealed.h"

/* As MPIC_Isend of `size` bytes, which are authenticated but travel as they are. The receiver posts
 * an ordinary receive of MPI_BYTE. Returns an MPI error. */
int em_send_concealed(const em_concealed *payload, size_t size, int rank, int tag, MPIR_Comm *comm,
                      em_error_flag error_flag, MPIR_Request **request);

#endif
