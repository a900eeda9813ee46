core_sources += \
    src/mpi/coll/encrypted/algorithm.c \
    src/mpi/coll/encrypted/pattern_doubling.c \
    src/mpi/coll/encrypted/pattern_fold.c \
    src/mpi/coll/encrypted/pattern_gather.c \
    src/mpi/coll/encrypted/pattern_halving.c \
    src/mpi/coll/encrypted/pattern_ring.c \
    src/mpi/coll/encrypted/pattern_tree.c \
    src/mpi/coll/encrypted/table_builtin.c

empich_sources += src/mpi/coll/encrypted/table.c

mpi_sources += \
    src/mpi/coll/encrypted/allreduce.c \
    src/mpi/coll/encrypted/table.c
