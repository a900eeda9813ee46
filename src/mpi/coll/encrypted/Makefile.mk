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
    src/mpi/coll/encrypted/allgather.c \
    src/mpi/coll/encrypted/allreduce.c \
    src/mpi/coll/encrypted/background.c \
    src/mpi/coll/encrypted/blocking.c \
    src/mpi/coll/encrypted/comm.c \
    src/mpi/coll/encrypted/counters.c \
    src/mpi/coll/encrypted/element.c \
    src/mpi/coll/encrypted/exchange.c \
    src/mpi/coll/encrypted/hear.c \
    src/mpi/coll/encrypted/init.c \
    src/mpi/coll/encrypted/kernel.c \
    src/mpi/coll/encrypted/lane.c \
    src/mpi/coll/encrypted/message.c \
    src/mpi/coll/encrypted/operation.c \
    src/mpi/coll/encrypted/parcel.c \
    src/mpi/coll/encrypted/relatives.c \
    src/mpi/coll/encrypted/scratch.c \
    src/mpi/coll/encrypted/select.c \
    src/mpi/coll/encrypted/stage_each_hop.c \
    src/mpi/coll/encrypted/stage_seal_once.c \
    src/mpi/coll/encrypted/table.c
