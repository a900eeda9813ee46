#include "mpi/coll/encrypted/background.h"
#include "mpi/coll/encrypted/hooks.h"
#include "mpi/coll/encrypted/scratch.h"
#include "mpi/coll/encrypted/select.h"

void em_coll_init(void)
{
    em_select_init();
    em_counters_init();
    em_background_init();
}

int em_coll_join_world(MPIR_Comm *world)
{
    return em_parcels_join(world);
}

void em_coll_finalize(void)
{
    em_counters_report();
    em_background_finalize();
    em_parcels_finalize();
    em_scratch_finalize();
    em_select_finalize();
}
