/* Three-party secret sharing. Include <empich.h>. */
#ifndef EMPICH_SHARES_H
#define EMPICH_SHARES_H

#include <mpi.h>

#include "federation.h"

#endif
