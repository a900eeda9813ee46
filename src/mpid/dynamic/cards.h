/* A group's cards, one after another in the order of its ranks.
 *
 * They travel only in sealed messages and shared memory. Those leave copies in buffers that a core
 * dump shows, so the keys in them are masked too, with a key that the receivers have already. */
#ifndef EM_DYNAMIC_CARDS_H
#define EM_DYNAMIC_CARDS_H

#include "job/mpich.h"

typedef struct {
    int count;
    size_t size;
    char *bytes;
} em_cards;

/* Collective, and returns an MPI error. Only the leader gets the cards, whose keys are zeros. */
int em_cards_gather(em_cards *cards, MPIR_Comm *comm, int leader);

/* Fills in the keys of a communicator's own cards. */
void em_cards_add_keys(em_cards *cards, const uint8_t *mask_key);

void em_cards_change_mask(em_cards *cards, const uint8_t *old_key, const uint8_t *new_key);

/* An order of groups that is the same in every process. */
bool em_cards_come_first(const em_cards *cards, const em_cards *other);

/* Makes the processes known, and returns MPICH's ids for them. Their jobs are held until those are
 * given to em_cards_release. */
uint64_t *em_cards_hold(const em_cards *cards, const uint8_t *mask_key);
void em_cards_release(uint64_t *processes, int count);

#endif
