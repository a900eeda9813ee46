/* A channel: sealed records over one TCP connection, to a party that is not trusted.
 *
 * Records arrive whole, verified and in order, and hold up to EM_RECORD_MAX_BODY bytes that mean
 * nothing here. No call blocks. A failure's text names the other party, and after one the channel
 * can only be closed. One thread at a time may use a channel. net/party/dial.h and door.h make
 * them.
 */
#ifndef EM_NET_PARTY_CHANNEL_H
#define EM_NET_PARTY_CHANNEL_H

#include "keys/roster.h"
#include "protocol/record.h"

typedef struct em_channel em_channel;

/* An unused channel as plain bytes, so that another process can carry it on. It holds keys. */
typedef struct {
    int party; /* at the other end */
    char name[EM_PARTY_NAME_BYTES];
    uint32_t lane;              /* the dialler's label for this channel */
    uint8_t seed[EM_KEY_BYTES]; /* fresh, and known to the two ends alone */
    uint8_t send_key[EM_KEY_BYTES], receive_key[EM_KEY_BYTES];
    int timeout_seconds;
} em_channel_state;

/* Takes over the connected, nonblocking socket `fd`. If memory runs out, closes it and returns
 * NULL. No state may ever be given twice: nonces would repeat. */
em_channel *em_channel_open(int fd, const em_channel_state *state, em_error *error);

/* Closes the socket and wipes the keys. What has not been flushed is lost. NULL is allowed. */
void em_channel_close(em_channel *channel);

/* For poll: wait to read it, or to write it while a flush returns 0. Wait only once a peek has
 * returned 0, and for a second at most, as a peek also finds out whether the far host is dead. */
int em_channel_descriptor(const em_channel *channel);

/* There is room for two of the largest records once all has been flushed. */
bool em_channel_has_room(const em_channel *channel, size_t size);

/* Seals a record for the next flush. There must be room. */
void em_channel_put(em_channel *channel, const void *body, size_t size);

/* As em_channel_put, for a caller that bounds the queue itself: this makes room, and returns false
 * if memory runs out. `kind` is EM_RECORD_MESSAGE or EM_RECORD_SEGMENT. */
EM_MUST_CHECK bool em_channel_queue(em_channel *channel, em_record_kind kind, const void *body,
                                    size_t size);

/* The bytes that the socket has yet to take. */
size_t em_channel_queued(const em_channel *channel);

/* Returns 1 once the socket has taken every record, 0 if not yet, or em_fail(). */
EM_MUST_CHECK int em_channel_flush(em_channel *channel, em_error *error);

/* Before closing, which discards what is undelivered if anything is unread: flushes, drops what
 * arrives, and returns true until the other host has every record or the link has failed. */
bool em_channel_linger(em_channel *channel);

/* Returns 1 once all of the next record has arrived, 0 if not yet, or em_fail(). Its `size` is
 * unverified until it has been taken. */
EM_MUST_CHECK int em_channel_peek(em_channel *channel, size_t *size, em_error *error);

/* The same where segments may come too, and not only messages. It sets `kind` and `size` as soon
 * as a header has arrived, whatever it returns. */
EM_MUST_CHECK int em_channel_peek_any(em_channel *channel, em_record_kind *kind, size_t *size,
                                      em_error *error);

/* Verifies and decrypts the record that the last peek found, into as many bytes at `body`. On
 * failure they are zeros, and the text starts with "authentication failed". */
EM_MUST_CHECK int em_channel_take(em_channel *channel, void *body, em_error *error);

/* Of whole records, with their overhead. */
uint64_t em_channel_bytes_sent(const em_channel *channel);
uint64_t em_channel_bytes_received(const em_channel *channel);

#endif
