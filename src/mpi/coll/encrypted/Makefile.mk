mpi_sources += src/mpi/coll/encrypted/allreduce.c
