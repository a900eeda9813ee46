/* What src/net carries, and between whom. */
#ifndef EM_NET_MESSAGE_H
#define EM_NET_MESSAGE_H

#include <stdbool.h>
#include <stdint.h>

#include "net/concealed.h"

#define EM_HEADER_MAX_BYTES 8192

/* Contiguous payloads up to this size share a record with their header. */
#define EM_INLINE_MAX_BYTES 4096

/* A point-to-point payload up to this size is sent without asking and without credit. */
#define EM_FREE_EAGER_BYTES (16 << 10)

/* A network numbers the jobs that it knows, starting with its own. */
#define EM_OWN_JOB 0

typedef struct {
    int job, rank;
} em_peer_id;

static inline em_peer_id em_in_own_job(int rank)
{
    return (em_peer_id){EM_OWN_JOB, rank};
}

typedef enum {
    EM_SEND_NOW,
    EM_SEND_BATCHABLE, /* may be held until the next progress call, to share a system call */
    EM_SEND_URGENT     /* has no payload, and may overtake other messages */
} em_send_mode;

typedef struct {
    uint8_t handler; /* the caller's own label */
    em_send_mode mode;
    const void *header;
    size_t header_size;

    /* The payload comes from the first of these three that is set, which must stay valid until the
     * message is sent. */
    const em_concealed *concealed; /* authenticated, and not encrypted again */
    void *packer;                  /* for the `pack` callback */
    const void *payload;
    uint64_t size;

    void *cookie;
} em_message;

/* Where an announced payload goes. The owner may change it between callbacks. */
typedef struct {
    uint8_t *direct; /* segments within the first `direct_size` bytes are opened straight here */
    uint64_t direct_size;
    uint64_t size;     /* announced */
    uint64_t received; /* and verified */
    void *cookie;
} em_sink;

#endif
