/* Masks between all pairs. Of two parties, the earlier adds their keystream and the later subtracts
 * it. So a party's words are uniform to whoever lacks any one of its keys, and the masks cancel
 * only in the total. */
#ifndef EM_PRIVATE_ALLREDUCE_MASKS_H
#define EM_PRIVATE_ALLREDUCE_MASKS_H

#include "private/allreduce/encoding.h"
#include "private/federation/federation.h"

/* Each has keystreams of its own in a call. */
typedef enum { EM_MASK_VALUES, EM_MASK_OUTLIERS, EM_MASK_NOISE } em_mask_use;

/* Words at a multiple of this start a block of the keystream. */
#define EM_MASK_GRAIN 64

/* For words that every party gets. */
#define EM_EVERY_PARTY (-1)

/* Writes `count` words with this party's masks on them, which are those of the call's words from
 * `first`. If only the party `receiver` gets such words, it adds its own in private, and needs no
 * pair with anyone. `masked` may be `words`. */
void em_mask(const em_federation *federation, const em_encoding *encoding, em_mask_use use,
             int receiver, size_t first, size_t count, const void *words, void *masked);

#endif
