/* empich loads on a plaintext libmpi too, so that it can say what is wrong with the library path.
 */
#ifndef EM_TOOLS_LIBRARY_H
#define EM_TOOLS_LIBRARY_H

#include <mpi.h>

#pragma weak MPIX_Query_encryption_support
#pragma weak MPIX_Get_encryption_info
#pragma weak MPIX_Check_encrypted_path

/* Call it before MPI starts. Exits with the cause and the cure unless libmpi is ours. */
void em_require_our_library(const char *command);

#endif
