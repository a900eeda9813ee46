/* sl-a: each leader seals its node's result once, the leaders gather those without opening them on
 * the way, and each opens and combines them all in node order.
 *
 * Every piece of every run of every operation has a key of its own, so the origin is a nonce that
 * is used once, and a sealed piece opens nowhere but in its own place. */
#include "mpi/coll/encrypted/operation.h"

#include "crypto/aead.h"
#include "crypto/kdf.h"
#include "mpi/coll/encrypted/scratch.h"
#include "mpid/sealed/sealed.h"

/* A leader holds every node's piece at once. */
#define GATHERED_BYTES ((size_t)1 << 20)
#define ALIGNMENT 16 /* for user functions, which see elements where they were opened */

typedef struct {
    em_aead key;
    em_element sealed; /* a node's piece and its tag, as one element */
    char *gathered;
} state;

_Static_assert(sizeof(state) <= EM_SECRET_SCRATCH_BYTES, "no room for a key");

static const char *plan(em_operation *operation)
{
    size_t fitting = GATHERED_BYTES / (size_t)operation->group.size / operation->element.size;
    operation->piece_size = MPL_MAX(MPL_MIN(operation->piece_size, fitting), 1);
    return NULL;
}

static void derive_key(const em_lane *lane, em_aead *aead)
{
    const em_operation *operation = lane->operation;
    uint64_t context[] = {htole64(operation->call), htole64(operation->start),
                          htole64(lane->slice.first)};
    uint8_t key[EM_KEY_BYTES];
    em_derive_key(key, operation->comm->secret, "seal once", context, sizeof context);
    em_aead_init(aead, key);
    em_wipe(key, sizeof key);
}

static void seal(em_lane *lane, size_t size, em_round *round)
{
    const em_group *group = &lane->operation->group;
    state *piece = lane->stage_state = em_scratch_take_secret();
    size_t padded = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    piece->sealed = (em_element){.size = padded + EM_TAG_BYTES};
    char *own = piece->gathered = em_lane_buffer(lane, piece->sealed.size * (size_t)group->size);
    /* This goes out as it is, and scratch may hold plaintext. */
    memset(own + size, 0, padded - size);
    derive_key(lane, &piece->key);
    em_aead_seal(&piece->key, em_nonce_from_counter((uint64_t)group->me), NULL, 0, lane->partial,
                 size, own, (uint8_t *)own + padded);
    em_count(EM_BYTES_SEALED, size);
    *round = (em_round){em_pattern_gather, &piece->sealed, (size_t)group->size, own, own, true};
}

static char *open_from(const em_lane *lane, int node, size_t size)
{
    const em_group *group = &lane->operation->group;
    const state *piece = lane->stage_state;
    size_t position = (size_t)((node + group->size - group->me) % group->size);
    char *data = piece->gathered + position * piece->sealed.size;
    if (node == group->me)
        return data;
    if (!em_aead_open(&piece->key, em_nonce_from_counter((uint64_t)node), NULL, 0, data, size, data,
                      (uint8_t *)data + piece->sealed.size - EM_TAG_BYTES)) {
        const em_comm *comm = lane->operation->comm;
        em_abort("authentication failed for allreduce data from rank %d of the communicator. Its "
                 "ranks disagree about the call, or the data was changed.",
                 comm->members[comm->node_start[node]]);
    }
    em_count(EM_BYTES_OPENED, size);
    return data;
}

static void open_and_combine(em_lane *lane, size_t size)
{
    const em_operation *operation = lane->operation;
    state *piece = lane->stage_state;
    /* `partial` may be `total`, which is overwritten before this node's turn. */
    memcpy(piece->gathered, lane->partial, size);
    const char *so_far = open_from(lane, 0, size);
    for (int node = 1; node < operation->group.size; node++) {
        em_element_combine(&operation->element, so_far, open_from(lane, node, size), lane->total,
                           lane->slice.count);
        so_far = lane->total;
    }
    em_scratch_return_secret(piece);
}

static bool next_round(em_lane *lane, int index, em_round *round)
{
    size_t size = lane->slice.count * lane->operation->element.size;
    if (index == 0)
        seal(lane, size, round);
    else
        open_and_combine(lane, size);
    return index == 0;
}

const em_stage em_stage_seal_once = {.plan = plan, .next_round = next_round, .needs_secret = true};
