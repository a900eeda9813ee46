/* What a network needs from its user, and what it counts. */
#ifndef EM_NET_CONFIG_H
#define EM_NET_CONFIG_H

#include "net/chop.h"
#include "net/location.h"
#include "net/message.h"
#include "net/wire.h"

typedef struct em_net em_net;

typedef enum {
    EM_NET_PEER_LOST, /* usually the result of that peer's own failure, which says more */
    EM_NET_OTHER_FAILURE
} em_net_failure;

/* Callbacks may send, and must not wait for progress. Headers are aligned to 16 bytes. */
typedef struct {
    void (*deliver)(void *context, em_peer_id from, int handler, void *header, void *payload,
                    size_t size);
    /* A payload follows in segments: fill in `sink`. */
    void (*announce)(void *context, em_peer_id from, int handler, void *header, em_sink *sink);
    /* A verified segment, at offset sink->received, that `direct` had no room for. */
    void (*segment)(void *context, em_sink *sink, const uint8_t *bytes, size_t size);
    void (*complete)(void *context, em_sink *sink);

    /* Writes the payload's next bytes, at least one, and returns their number. */
    size_t (*pack)(void *context, void *packer, uint8_t *out, size_t capacity);
    /* A message for which em_net_send returned non-NULL has been handed to the wire. */
    void (*sent)(void *context, const em_message *message);

    void (*locate)(void *context, em_peer_id peer, em_location *location);
    /* How many threads, the caller included, may seal or open now. */
    int (*threads)(void *context);
    /* Ends the job and does not return. */
    void (*fail)(void *context, em_net_failure cause, const char *text);
} em_net_callbacks;

/* The pointers must stay valid. */
typedef struct {
    int size;
    const uint8_t *key; /* the job secret */
    const char *id;
} em_net_job;

#define EM_JOB_TAG_BYTES 16

/* A job, as others know it. */
typedef struct {
    uint8_t tag[EM_JOB_TAG_BYTES]; /* random, and no secret */
    const uint8_t *key;            /* which other jobs need to dial it; it must stay valid */
    int size;
} em_job_identity;

typedef struct {
    em_net_job job; /* this process's own */
    int rank;
    em_aead_type cipher;
    uint64_t rekey_bytes;
    size_t chunk_bytes; /* 0 to choose, or within the limits of chop.h */
    const em_wire_type *wire_type;
    em_wire_options wire_options;
    em_net_callbacks callbacks;
    void *context; /* for the callbacks */
} em_net_config;

typedef struct {
    uint64_t sealed, opened;                     /* bytes of headers and payloads */
    uint64_t concealed_sent, concealed_received; /* bytes that were only authenticated */
    uint64_t connections;
} em_net_counts;

#endif
