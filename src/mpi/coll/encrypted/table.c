/* Moved. */
#include "mpi/coll/encrypted/tuning/table.c" // NOLINT(bugprone-suspicious-include)
