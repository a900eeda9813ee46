/* The header of each of the ucx wire's active messages. None of it is authenticated.
 *
 *   | stream: 8 | position: 8 | limit: 8 | address size: 2 | kind: 1 |     little-endian
 *
 * A stream is cut into fragments, one for each active message. UCP does not keep those in order, so
 * each says where it belongs. A position counts the payload bytes before it, and
 * EM_UCX_FRAGMENT_COST for each fragment, so that a window of positions bounds the receiver's
 * memory however small the fragments are. */
#ifndef EM_NET_UCX_HEADER_H
#define EM_NET_UCX_HEADER_H

#include "base/bytes.h"

#define EM_UCX_MESSAGE_ID 0
#define EM_UCX_HEADER_BYTES 27
#define EM_UCX_FRAGMENT_COST 128

/* No rank sends a larger fragment, whatever its settings. */
#define EM_UCX_FRAGMENT_MAX_BYTES ((size_t)136 << 10)

/* The largest first fragment, which comes with the connector's address. */
#define EM_UCX_OPENING_MAX_BYTES 256

/* Fills 400 Gb/s at a round trip of 60 microseconds, with a quarter not yet acknowledged. */
#define EM_UCX_WINDOW ((uint64_t)4 << 20)

typedef enum {
    EM_UCX_OPEN,  /* the connector's worker address, then its first fragment */
    EM_UCX_DATA,  /* a fragment */
    EM_UCX_END,   /* an empty fragment, the last */
    EM_UCX_LIMIT, /* carries only `limit` */
} em_ucx_kind;

typedef struct {
    uint64_t stream;   /* its id at the receiver; the two ends' ids differ in the lowest bit */
    uint64_t position; /* of this fragment */
    uint64_t limit;    /* the position up to which the receiver of this message may send */
    size_t address_size;
    unsigned kind;
} em_ucx_header;

static inline void em_ucx_header_store(uint8_t *out, const em_ucx_header *header)
{
    em_store_le(out, header->stream, 8);
    em_store_le(out + 8, header->position, 8);
    em_store_le(out + 16, header->limit, 8);
    em_store_le(out + 24, header->address_size, 2);
    out[26] = (uint8_t)header->kind;
}

static inline em_ucx_header em_ucx_header_load(const uint8_t *in)
{
    return (em_ucx_header){.stream = em_load_le(in, 8),
                           .position = em_load_le(in + 8, 8),
                           .limit = em_load_le(in + 16, 8),
                           .address_size = em_load_le(in + 24, 2),
                           .kind = in[26]};
}

#endif
