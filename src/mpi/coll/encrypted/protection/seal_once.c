/* Every piece of every run has a key of its own. So the node that seals it is a nonce that is used
 * once, and a sealed piece opens nowhere but in its own place. */
#include "mpi/coll/encrypted/protection/protections.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

#include "crypto/aead.h"
#include "crypto/kdf.h"
#include "job/abort.h"
#include "job/cipher.h"
#include "mpi/coll/encrypted/engine/pipeline.h"
#include "mpi/coll/encrypted/engine/scratch.h"
#include "mpi/coll/encrypted/protection/conceal.h"
#include "mpi/coll/encrypted/protection/group_keys.h"

/* A leader holds every node's piece at once. */
#define GATHERED_BYTES ((size_t)1 << 20)
#define ALIGNMENT 16 /* for user functions, which see elements where they were opened */

/* In secret scratch. */
typedef struct {
    em_aead aead;
    uint8_t key[EM_KEY_BYTES];
    char *gathered;
    size_t stride; /* a node's piece, padding, and its tag */
} piece_state;

_Static_assert(sizeof(piece_state) <= EM_SECRET_SCRATCH_BYTES, "no room for a key");

static size_t piece_size(const em_plan *plan)
{
    return MIN(plan->piece_size, GATHERED_BYTES / (size_t)plan->group.size);
}

static void derive_key(const em_pipeline *pipeline, piece_state *state)
{
    const em_run_state *run = pipeline->run;
    uint64_t context[] = {htole64(run->call), htole64(run->start), htole64(pipeline->slice.first)};
    em_derive_key(state->key, run->plan->comm->keys->secret, "seal once", context, sizeof context);
    em_aead_init_as(&state->aead, state->key, em_job_cipher());
}

static em_round seal(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    piece_state *state = pipeline->state = em_scratch_take_secret();
    size_t size = pipeline->slice.count, padded = roundup(size, ALIGNMENT);
    state->stride = padded + em_aead_tag_bytes(em_job_cipher());
    size_t all = state->stride * (size_t)plan->group.size;
    char *own = state->gathered = em_pipeline_buffer(pipeline, all);
    /* This goes out as it is, and scratch may hold plaintext. */
    memset(own + size, 0, padded - size);
    derive_key(pipeline, state);
    em_aead_seal(&state->aead, em_nonce_from_counter((uint64_t)plan->group.me), NULL, 0,
                 pipeline->result, size, own, (uint8_t *)own + padded);
    em_count(plan->comm->process, EM_BYTES_SEALED, size);
    return (em_round){.pattern = em_pattern_gather,
                      .size = all,
                      .unit = state->stride,
                      .concealed = em_conceal(own)};
}

static char *open_from(const em_pipeline *pipeline, int node)
{
    const em_comm *comm = pipeline->run->plan->comm;
    const piece_state *state = pipeline->state;
    size_t size = pipeline->slice.count;
    size_t position = (size_t)((node + comm->nodes - comm->node) % comm->nodes);
    char *data = state->gathered + position * state->stride;
    if (node == comm->node)
        return data;
    if (!em_aead_open(&state->aead, em_nonce_from_counter((uint64_t)node), NULL, 0, data, size,
                      data, (uint8_t *)data + state->stride - state->aead.tag_bytes))
        em_abort("authentication failed for allreduce data from rank %d of the communicator. Its "
                 "ranks disagree about the call, or the data was changed.",
                 comm->members[comm->node_start[node]]);
    em_count(comm->process, EM_BYTES_OPENED, size);
    return data;
}

static void open_and_combine(em_pipeline *pipeline)
{
    const em_plan *plan = pipeline->run->plan;
    piece_state *state = pipeline->state;
    size_t size = pipeline->slice.count;
    /* The result may be in the target, which is overwritten before this node's turn. */
    memcpy(state->gathered, pipeline->result, size);
    const char *so_far = open_from(pipeline, 0);
    for (int node = 1; node < plan->comm->nodes; node++) {
        em_combine(&plan->input.element, so_far, open_from(pipeline, node), pipeline->target, size);
        so_far = pipeline->target;
    }
    em_scratch_return_secret(state);
}

static bool next_round(em_pipeline *pipeline, em_pattern *pattern, int index, em_round *round)
{
    (void)pattern;
    if (index == 0)
        *round = seal(pipeline);
    else
        open_and_combine(pipeline);
    return index == 0;
}

const em_protection em_seal_once = {.piece_size = piece_size, .next_round = next_round};
