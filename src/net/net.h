/* Sealed, ordered messages between the ranks of a job.
 *
 * A message is a small header and a payload of any size. Connections open on first use. Nothing is
 * delivered before it has been verified, and any failure on an open connection is fatal. There is
 * one instance per process, used by one thread at a time. */
#ifndef EM_NET_NET_H
#define EM_NET_NET_H

#include "net/chop.h"
#include "net/wire.h"
#include "protocol/handshake.h"

#define EM_HEADER_MAX_BYTES 8192
#define EM_HOST_NAME_BYTES 65

/* Contiguous payloads up to this size share a record with their header. */
#define EM_INLINE_MAX_BYTES 4096

/* A point-to-point payload up to this size is sent without asking and without credit. */
#define EM_FREE_EAGER_BYTES (16 << 10)

typedef enum {
    EM_SEND_NOW,
    EM_SEND_BATCHABLE, /* its sender will wait for it, so in a burst it may wait for company */
    EM_SEND_URGENT     /* has no payload, and may overtake other messages */
} em_send_mode;

typedef struct {
    uint8_t handler; /* the caller's own label */
    em_send_mode mode;
    bool concealed; /* see EM_RECORD_CONCEALED */
    const void *header;
    size_t header_size;
    uint64_t size;       /* of the payload */
    const void *payload; /* must stay valid until the message is sent */
    void *packer;        /* if set, em_net_callbacks.pack supplies the payload */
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

typedef struct {
    em_address address;
    char host[EM_HOST_NAME_BYTES];
} em_location;

/* Callbacks may send, and must not wait for progress. Headers are aligned to 16 bytes. */
typedef struct {
    void (*deliver)(int rank, int handler, void *header, void *payload, size_t size);
    /* A payload follows in segments: fill in `sink`. */
    void (*announce)(int rank, int handler, void *header, em_sink *sink);
    /* A verified segment, at offset sink->received, that `direct` had no room for. */
    void (*segment)(em_sink *sink, const uint8_t *bytes, size_t size);
    void (*complete)(em_sink *sink);

    /* Writes the payload's next bytes, at least one, and returns their number. */
    size_t (*pack)(void *packer, uint8_t *out, size_t capacity);
    /* A message for which em_net_send returned non-NULL has been handed to the wire. */
    void (*sent)(const em_message *message);

    void (*locate)(int rank, em_location *location);
    /* How many threads, the caller included, may seal or open now. */
    int (*threads)(void);
    /* Ends the job and does not return. */
    void (*fail)(const char *text);
} em_net_callbacks;

typedef struct {
    int rank, size;
    const uint8_t *key; /* the job secret; must stay valid, as must job_id */
    const char *job_id;
    uint64_t rekey_bytes;
    size_t chunk_bytes; /* 0 to choose */
    const em_wire *wire;
    em_wire_options wire_options;
    em_net_callbacks callbacks;
} em_net_config;

typedef struct {
    uint64_t sealed, opened;                     /* bytes of headers and payloads */
    uint64_t concealed_sent, concealed_received; /* bytes that were only authenticated */
    uint64_t connections;
} em_net_counts;

EM_MUST_CHECK int em_net_start(const em_net_config *config, em_address *own, em_error *error);

/* The job value is bound into handshakes, separately for those that this rank answers and those
 * that it starts: a rank learns the value before the ranks that it passes it to. */
void em_net_answer_with(const uint8_t job_value[EM_JOB_VALUE_BYTES]);
void em_net_dial_with(const uint8_t job_value[EM_JOB_VALUE_BYTES]);

/* Returns NULL if the message has been handed to the wire. Otherwise returns the queue's copy,
 * whose cookie the caller may still set, and reports it to `sent` later. The header is copied. */
em_message *em_net_send(int rank, const em_message *message);

/* Does what can be done without blocking, and returns true if that was anything. */
bool em_net_progress(void);

/* True inside em_net_progress, where a further call to it does nothing. */
bool em_net_is_in_progress(void);

/* True while a message is queued, partly sent or not yet reported to `sent`. */
bool em_net_is_sending(void);

/* Connects without sending. Returns 1 once connected, 0 while trying, or em_fail(). */
int em_net_probe(int rank, em_error *error);

/* Credit bounds the memory that other ranks can fill with payloads that nobody has asked for yet.
 * A receiver offers it to a rank that has shown a need, and returns it as payloads are consumed. */
void em_net_offer_credit(int rank);
bool em_net_take_credit(int rank, uint64_t size);
void em_net_return_credit(int rank, uint64_t size);

em_net_counts em_net_count(void);

/* Exchanges an authenticated close with every peer, then frees everything. Every rank must have
 * finished sending. `idle` is called while waiting. */
void em_net_stop(void (*idle)(void));

#endif
