/* Computing on ciphertext. Include <empich.h>. */
#ifndef EMPICH_BFV_H
#define EMPICH_BFV_H

#include <mpi.h>

#endif
