#include "mpi/coll/encrypted/protection/group_keys.h"

#include "crypto/kdf.h"
#include "job/abort.h"
#include "job/secret.h"
#include "mpi/coll/encrypted/phases/reduction.h"

void em_group_keys_plan(em_plan *plan, em_comm *comm)
{
    if (!(comm->keys = em_secret_alloc(sizeof *comm->keys)))
        em_out_of_memory();
    uint8_t *salt = comm->keys->secret;
    if (comm->rank == 0)
        em_random(salt, EM_KEY_BYTES);
    em_plan_init(plan, comm);
    em_plan_own_operands(plan, salt, EM_KEY_BYTES,
                         em_plain_element(1, em_kernel_find(EM_OP_BOR, EM_UNSIGNED, 1)));
    em_plan_reduction(plan, &(em_method){EM_ONE_LEADER, em_pattern_doubling, NULL}, EM_EVERY_RANK);
}

void em_group_keys_derive(em_comm *comm, int run_error)
{
    em_group_keys *keys = comm->keys;
    if (run_error)
        em_abort("ranks disagree about the order of a communicator's collectives, so its group "
                 "secret could not be shared.");
    if (comm->key_across_jobs)
        em_derive_key(keys->secret, comm->key_across_jobs, "group", keys->secret, EM_KEY_BYTES);
    else
        em_derive_from_job_secret(keys->secret);
    uint8_t key[EM_KEY_BYTES];
    em_derive_key(key, keys->secret, "hear", NULL, 0);
    em_keystream_init(&keys->masks, key);
    em_wipe(key, sizeof key);
    comm->has_keys_ready = true;
}

void em_group_keys_free(em_comm *comm)
{
    em_secret_free(comm->keys, sizeof *comm->keys);
}
