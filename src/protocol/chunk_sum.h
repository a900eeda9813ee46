/* The arithmetic on the frames of protocol/aggregation.h. It takes no key. */
#ifndef EM_PROTOCOL_CHUNK_SUM_H
#define EM_PROTOCOL_CHUNK_SUM_H

#include "protocol/aggregation.h"

/* Makes the frame `sum` hold one part. */
void em_chunk_sum_begin(const em_chunk_id *id, uint8_t *sum, const uint8_t *part);

/* Adds another part's data and tag. */
void em_chunk_sum_add(const em_chunk_id *id, uint8_t *sum, const uint8_t *part);

/* Writes a carry for each limb, and zeros up to a multiple of eight. Returns false if one is more
 * than the nodes can have caused, or belongs to no limb. */
EM_MUST_CHECK bool em_chunk_sum_read_carries(const em_chunk_id *id, const uint8_t *sum,
                                             uint16_t *carries);

#endif
