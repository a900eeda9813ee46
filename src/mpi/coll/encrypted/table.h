/* Moved. */
#include "mpi/coll/encrypted/tuning/table.h"
