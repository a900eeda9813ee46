#include "mpid/dynamic/cards.h"

#include "crypto/kdf.h"
#include "job/abort.h"
#include "job/job.h"
#include "mpid/dynamic/other_jobs.h"

static size_t size_of(const em_card *card)
{
    return MPL_ROUND_UP_ALIGN(sizeof *card + (size_t)card->entry_size, _Alignof(em_card));
}

/* Returns the first card after NULL, and NULL after the last. */
static em_card *next_card(const em_cards *cards, em_card *card)
{
    char *next = card ? (char *)card + size_of(card) : cards->bytes;
    return next < cards->bytes + cards->size ? (em_card *)next : NULL;
}

typedef struct {
    em_card card;
    char entry[EM_ENTRY_MAX_BYTES + _Alignof(em_card)];
} own_card;

static void make_own_card(own_card *own)
{
    em_lock_transport();
    const em_job_contact *contact = em_job_open();
    em_unlock_transport();
    *own = (own_card){.card = {.job_size = MPIR_Process.size,
                               .job_nodes = MPIR_Process.num_nodes,
                               .rank = MPIR_Process.rank,
                               .node = MPIR_Process.node_map[MPIR_Process.rank],
                               .entry_size = (int32_t)contact->entry_size}};
    memcpy(own->card.tag, contact->identity.tag, EM_JOB_TAG_BYTES);
    memcpy(own->entry, contact->entry, contact->entry_size);
}

/* Every card is padded to the longest, so that they go up a tree and not all straight to the
 * leader.
 */
int em_cards_gather(em_cards *cards, MPIR_Comm *comm, int leader)
{
    own_card own;
    make_own_card(&own);
    int longest = (int)size_of(&own.card);
    *cards = (em_cards){.count = comm->local_size};
    int mpi_errno = MPIR_Allreduce_allcomm_auto(MPI_IN_PLACE, &longest, 1, MPI_INT, MPI_MAX, comm,
                                                EM_ERROR_FLAG_NONE);
    if (mpi_errno != MPI_SUCCESS)
        return mpi_errno;
    if (comm->rank == leader)
        cards->bytes = em_alloc((size_t)cards->count * (size_t)longest);
    mpi_errno = MPIR_Gather_allcomm_auto(&own, longest, MPI_BYTE, cards->bytes, longest, MPI_BYTE,
                                         leader, comm, EM_ERROR_FLAG_NONE);
    for (size_t rank = 0; !mpi_errno && cards->bytes && rank < (size_t)cards->count; rank++) {
        const em_card *card = (em_card *)(cards->bytes + rank * (size_t)longest);
        size_t size = size_of(card);
        memmove(cards->bytes + cards->size, card, size);
        cards->size += size;
    }
    return mpi_errno;
}

/* A job has one key, so a mask only ever hides that. */
static void mask(uint8_t *out, const uint8_t *in, const em_card *card, const uint8_t *mask_key)
{
    uint8_t pad[EM_KEY_BYTES];
    em_derive_key(pad, mask_key, "card", card->tag, sizeof card->tag);
    for (size_t i = 0; i < sizeof pad; i++)
        out[i] = in[i] ^ pad[i];
    em_wipe(pad, sizeof pad);
}

void em_cards_add_keys(em_cards *cards, const uint8_t *mask_key)
{
    em_lock_transport();
    for (em_card *card = NULL; (card = next_card(cards, card));)
        mask(card->key, em_job_key(em_job_number(card->tag)), card, mask_key);
    em_unlock_transport();
}

void em_cards_change_mask(em_cards *cards, const uint8_t *old_key, const uint8_t *new_key)
{
    for (em_card *card = NULL; (card = next_card(cards, card));) {
        mask(card->key, card->key, card, new_key);
        mask(card->key, card->key, card, old_key);
    }
}

bool em_cards_come_first(const em_cards *cards, const em_cards *other)
{
    const em_card *a = (const em_card *)cards->bytes, *b = (const em_card *)other->bytes;
    int order = memcmp(a->tag, b->tag, sizeof a->tag);
    return order != 0 ? order < 0 : a->rank < b->rank;
}

uint64_t *em_cards_hold(const em_cards *cards, const uint8_t *mask_key)
{
    uint64_t *processes = em_alloc((size_t)cards->count * sizeof *processes), *next = processes;
    uint8_t key[EM_KEY_BYTES];
    em_lock_transport();
    for (em_card *card = NULL; (card = next_card(cards, card));) {
        if (em_job_number(card->tag) < 0)
            mask(key, card->key, card, mask_key);
        em_peer_id peer = em_hold_process(card, key, (const char *)(card + 1));
        *next++ = MPIDIU_GPID_CREATE(peer.job, (uint64_t)peer.rank);
    }
    em_unlock_transport();
    em_wipe(key, sizeof key);
    em_wipe_stack();
    return processes;
}

void em_cards_release(uint64_t *processes, int count)
{
    for (int i = 0; i < count; i++)
        em_release_job((int)MPIDIU_GPID_GET_AVTID(processes[i]));
    free(processes);
}
