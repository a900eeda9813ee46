/* What the netmod's files share. */
#ifndef EM_SEALED_NETMOD_H
#define EM_SEALED_NETMOD_H

#include "job/abort.h"
#include "job/mpich.h"
#include "job/network.h"

/* send.c */
size_t em_on_pack(void *context, void *packer, uint8_t *out, size_t capacity);
void em_on_sent(void *context, const em_message *message);

/* receive.c */
void em_on_message(void *context, em_peer_id from, int handler, void *header, void *payload,
                   size_t size);
void em_on_announce(void *context, em_peer_id from, int handler, void *header, em_sink *sink);
void em_on_segment(void *context, em_sink *sink, const uint8_t *bytes, size_t size);
void em_on_complete(void *context, em_sink *sink);

/* expected.c */
void em_expected_start(void);

#endif
