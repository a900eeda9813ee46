core_sources += \
    src/mpi/coll/encrypted/tuning/algorithm.c \
    src/mpi/coll/encrypted/patterns/doubling.c \
    src/mpi/coll/encrypted/patterns/fold.c \
    src/mpi/coll/encrypted/patterns/gather.c \
    src/mpi/coll/encrypted/patterns/halving.c \
    src/mpi/coll/encrypted/patterns/ring.c \
    src/mpi/coll/encrypted/patterns/tree.c \
    src/mpi/coll/encrypted/tuning/table_builtin.c

empich_sources += src/mpi/coll/encrypted/tuning/table.c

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
    src/mpi/coll/encrypted/tuning/table.c
