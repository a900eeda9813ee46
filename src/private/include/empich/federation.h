/* Parties and the private allreduce. Include <empich.h>. */
#ifndef EMPICH_FEDERATION_H
#define EMPICH_FEDERATION_H

#include <mpi.h>

#endif
