#include "mpid/fixes/one_sided_order.h"

#include "job/mpich.h"

#define TARGET MPIDI_global.per_vci[0]

void em_number_accumulate(MPIR_Request *request)
{
    if (MPIDIG_REQUEST(request, req->seq_no) == EM_NOT_YET_NUMBERED)
        MPIDIG_REQUEST(request, req->seq_no) = MPL_atomic_fetch_add_uint64(&TARGET.nxt_seq_no, 1);
}

static MPIDIG_req_ext_t *next_in_turn(void)
{
    MPIDIG_req_ext_t *call;
    DL_SEARCH_SCALAR(TARGET.cmpl_list, call, seq_no, MPL_atomic_load_uint64(&TARGET.exp_seq_no));
    return call;
}

void em_apply_waiting_one_sided(void)
{
    /* Applying a call leads here again, which would take a stack frame for each that waits. */
    static bool is_applying;
    if (is_applying)
        return;
    is_applying = true;
    for (MPIDIG_req_ext_t *call; (call = next_in_turn());) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it assumes a malformed list */
        DL_DELETE(TARGET.cmpl_list, call);
        MPIR_Request *request = call->request;
        MPIDIG_REQUEST(request, req->target_cmpl_cb)(request);
    }
    is_applying = false;
}
