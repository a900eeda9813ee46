#include "net/queue.h"

#include <stdlib.h>
#include <string.h>

#include "net/coalesce.h"
#include "net/failure.h"
#include "net/output.h"
#include "net/peer.h"

/* Further messages join a buffer until it holds this much. */
#define BATCH_BYTES ((size_t)48 << 10)

/* This many small sends in a row leave at once. Later ones share system calls. */
#define BURST_SINGLE 4
#define BURST_BATCH 32

/* With more sends outstanding, threads would only compete with the ranks that are receiving. */
#define THREADED_OUTSTANDING_MAX 64

/* While fewer sends than this are outstanding, a small one is packed at once, so that the service
 * thread can send it. */
#define PACKED_OUTSTANDING_MAX 1024

_Static_assert(BATCH_BYTES + EM_RECORD_MAX_BODY + EM_CHUNK_MAX_BYTES + (16 << 10) <=
                   EM_BUFFER_BYTES,
               "a batch must fit its buffer");

void em_queue_start(em_net *net)
{
    net->costs.send_seconds = EM_SEND_SECONDS;
    STAILQ_INIT(&net->due_peers);
    STAILQ_INIT(&net->finished);
}

static em_chop plan_chunks(em_net *net, uint64_t size)
{
    int threads = 1;
    if (size >= EM_THREADED_MIN_BYTES && net->unreported <= THREADED_OUTSTANDING_MAX &&
        !net->service.has_turn)
        threads = net->config.callbacks.threads(net->config.context);
    if (net->costs.cipher_seconds == 0)
        net->costs.cipher_seconds = em_chop_measure_cipher(net->config.cipher);
    return em_chop_plan(&net->costs, size, threads, net->config.chunk_bytes, net->unreported > 1);
}

static em_outgoing_queue *next_queue(em_peer *peer)
{
    return STAILQ_EMPTY(&peer->urgent) ? &peer->queued : &peer->urgent;
}

static bool can_seal_next(em_peer *peer)
{
    const em_outgoing *item = STAILQ_FIRST(next_queue(peer));
    return item && (!peer->net->service.has_turn || item->payload || !item->message.packer);
}

static void fill_out(em_peer *peer)
{
    while (peer->out->end < BATCH_BYTES && can_seal_next(peer)) {
        em_outgoing_queue *queue = next_queue(peer);
        em_outgoing *item = STAILQ_FIRST(queue);
        if (!item->started) {
            em_output_seal_envelope(peer, item);
            if (em_outgoing_is_announced(item))
                item->chop = plan_chunks(peer->net, item->message.size);
        }
        if (em_outgoing_is_announced(item))
            em_output_seal_chunk(peer, item);
        if (item->type != EM_ENVELOPE_FILLER)
            peer->quiet_sweeps_out = 0;
        if (item->offset < item->message.size)
            return;
        STAILQ_REMOVE_HEAD(queue, queue);
        STAILQ_INSERT_TAIL(&peer->sealed, item, queue);
    }
}

static size_t write_out(em_peer *peer)
{
    size_t sent = em_output_write(peer);
    /* Not sooner: a finished send must arrive even if its sender now leaves the library. */
    if (!peer->out)
        STAILQ_CONCAT(&peer->net->finished, &peer->sealed);
    return sent;
}

bool em_queue_flush(em_peer *peer)
{
    size_t sent = peer->out ? write_out(peer) : 0;
    while (!peer->out && em_queue_has_messages(peer)) {
        if (sent >= EM_TURN_BYTES || !can_seal_next(peer) ||
            !(peer->out = em_buffer_take(&peer->net->buffers, EM_SENDING))) {
            em_queue_flush_later(peer);
            break;
        }
        fill_out(peer);
        sent += write_out(peer);
    }
    return sent > 0;
}

void em_queue_flush_later(em_peer *peer)
{
    if (peer->is_due)
        return;
    peer->is_due = true;
    STAILQ_INSERT_TAIL(&peer->net->due_peers, peer, due);
}

bool em_queue_flush_due(em_net *net)
{
    em_peer *peer = STAILQ_FIRST(&net->due_peers);
    STAILQ_INIT(&net->due_peers);
    bool worked = false;
    while (peer) {
        em_peer *next = STAILQ_NEXT(peer, due);
        peer->is_due = false;
        /* A peer with half a buffer sent waits for the wire to report room. */
        worked |= !peer->out && em_queue_flush(peer);
        peer = next;
    }
    return worked;
}

static void retire_first_finished(em_net *net, bool report)
{
    em_outgoing *item = STAILQ_FIRST(&net->finished);
    STAILQ_REMOVE_HEAD(&net->finished, queue);
    net->unreported--;
    if (report && (item->type == EM_ENVELOPE_INLINE || em_outgoing_is_announced(item)))
        net->config.callbacks.sent(net->config.context, &item->message);
    free(item);
}

bool em_queue_report_finished(em_net *net)
{
    bool any = !STAILQ_EMPTY(&net->finished);
    while (!STAILQ_EMPTY(&net->finished))
        retire_first_finished(net, true);
    return any;
}

static const uint8_t *pack_whole(const em_net *net, const em_message *message, uint8_t *out)
{
    for (size_t done = 0; done < message->size;)
        done += net->config.callbacks.pack(net->config.context, message->packer, out + done,
                                           message->size - done);
    return out;
}

static em_outgoing *enqueue(em_peer *peer, em_envelope_type type, const em_message *message)
{
    bool packs_now = message->packer && message->size <= EM_FREE_EAGER_BYTES &&
                     peer->net->unreported < PACKED_OUTSTANDING_MAX;
    em_outgoing *item = em_net_alloc(peer->net, sizeof *item + message->header_size +
                                                    (packs_now ? message->size : 0));
    *item = (em_outgoing){.message = *message, .type = type};
    if (packs_now)
        item->payload = pack_whole(peer->net, message, item->header + message->header_size);
    else if (!message->packer)
        item->payload = message->payload;
    if (message->header_size > 0)
        memcpy(item->header, message->header, message->header_size);
    item->message.header = item->header;
    em_outgoing_queue *queue = peer->close_sent                  ? &peer->later
                               : message->mode == EM_SEND_URGENT ? &peer->urgent
                                                                 : &peer->queued;
    STAILQ_INSERT_TAIL(queue, item, queue);
    peer->net->unreported++;
    return item;
}

void em_queue_control(em_peer *peer, em_envelope_type type, const em_message *message)
{
    if (peer->close_sent)
        return;
    enqueue(peer, type, message);
    peer->close_sent = type == EM_ENVELOPE_CLOSE || type == EM_ENVELOPE_PART;
    peer->is_gone |= type == EM_ENVELOPE_CLOSE;
    peer->net->parting_links += peer->close_sent && em_is_of_other_job(peer);
    em_queue_flush_later(peer);
}

static em_envelope_type choose_envelope(const em_message *message)
{
    if (message->size == 0)
        return EM_ENVELOPE_INLINE;
    if (message->concealed)
        return EM_ENVELOPE_ANNOUNCE_CONCEALED;
    return message->packer || message->size > EM_INLINE_MAX_BYTES ? EM_ENVELOPE_ANNOUNCE
                                                                  : EM_ENVELOPE_INLINE;
}

static bool joins_batch(em_peer *peer, const em_message *message)
{
    if (peer->burst_epoch != peer->net->epoch) {
        peer->burst_epoch = peer->net->epoch;
        peer->burst = 0;
    }
    return message->mode == EM_SEND_BATCHABLE && message->size <= BATCH_BYTES / 2 &&
           ++peer->burst > BURST_SINGLE && peer->burst % BURST_BATCH != 0;
}

em_message *em_queue_message(em_peer *peer, const em_message *message)
{
    em_net *net = peer->net;
    if (peer->is_gone)
        return NULL;
    em_outgoing *item = enqueue(peer, choose_envelope(message), message);
    if (!peer->link)
        return &item->message;
    if (net->in_progress || joins_batch(peer, message)) {
        em_queue_flush_later(peer);
    } else if (!peer->out) {
        em_queue_flush(peer);
        em_coalesce_note_sent(peer, message->size);
    }

    if (STAILQ_FIRST(&net->finished) != item)
        return &item->message;
    retire_first_finished(net, false);
    return NULL;
}
