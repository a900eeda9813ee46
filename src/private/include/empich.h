/* libempich: computing among parties that do not trust each other, and on ciphertext.
 *
 * Link with -lempich. Calls return MPI error codes, through a communicator's error handler. */
#ifndef EMPICH_H
#define EMPICH_H

#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#include "empich/bfv.h"
#include "empich/federation.h"
#include "empich/shares.h"

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
