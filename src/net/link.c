/* With output.c, the only code that hands bytes to a wire: here the hello, the answer and READY. */
#include "net/link.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "net/failure.h"

#define READY_MAX_BYTES (EM_ENVELOPE_PREFIX_BYTES + EM_RECORD_OVERHEAD_MAX)
_Static_assert(2 * EM_JOB_TAG_BYTES == EM_JOB_VALUE_BYTES, "two tags must make a job value");
_Static_assert(READY_MAX_BYTES <= sizeof(((em_link *)0)->handshake), "no room to read READY");

/* The listener's job gives the key, and both jobs' tags stand in for the job value. */
static em_handshake_terms terms_between_jobs(const em_link *link)
{
    const em_net *net = link->net;
    bool is_outgoing = em_link_is_outgoing(link);
    const em_job_identity *own = &net->jobs[EM_OWN_JOB].identity;
    const em_job_identity *other = &net->jobs[link->far_end.job].identity;
    const em_job_identity *listener = is_outgoing ? other : own;
    em_handshake_terms terms = {.key = listener->key,
                                .purpose = EM_PURPOSE_OTHER_JOBS,
                                .cipher = net->config.cipher,
                                .listener_id =
                                    (uint32_t)(is_outgoing ? link->far_end.rank : net->config.rank),
                                .job_size = (uint32_t)listener->size,
                                .job_id = "",
                                .rekey_bytes = net->config.rekey_bytes};
    memcpy(terms.job_value, listener->tag, EM_JOB_TAG_BYTES);
    memcpy(terms.job_value + EM_JOB_TAG_BYTES, (is_outgoing ? own : other)->tag, EM_JOB_TAG_BYTES);
    return terms;
}

static em_handshake_terms terms_for(const em_link *link)
{
    if (link->far_end.job != EM_OWN_JOB)
        return terms_between_jobs(link);
    const em_net_config *config = &link->net->config;
    const em_known_job *job = &link->net->jobs[link->far_end.job];
    bool is_outgoing = em_link_is_outgoing(link);
    int listener = is_outgoing ? link->far_end.rank : config->rank;
    em_handshake_terms terms = {.key = job->config.key,
                                .purpose = EM_PURPOSE_RANKS,
                                .cipher = config->cipher,
                                .listener_id = (uint32_t)listener,
                                .job_size = (uint32_t)job->config.size,
                                .job_id = job->config.id,
                                .rekey_bytes = config->rekey_bytes};
    memcpy(terms.job_value, is_outgoing ? job->dial_value : job->answer_value, EM_JOB_VALUE_BYTES);
    return terms;
}

static em_link *new_link(em_net *net, em_stream *stream, em_link_stage stage, em_peer_id far_end)
{
    em_link *link = stream->owner = em_net_alloc(net, sizeof *link);
    *link = (em_link){.net = net,
                      .stream = stream,
                      .session = em_secret_alloc(sizeof(em_session)),
                      .stage = stage,
                      .far_end = far_end,
                      .started = em_now_coarse(),
                      .polled_at_start = net->polled.seconds,
                      .polled_at_last_step = net->polled.seconds};
    if (!link->session)
        em_net_fail_for_memory(net);
    return link;
}

em_link *em_link_new_outgoing(em_net *net, em_stream *stream, em_peer_id listener)
{
    em_link *link = new_link(net, stream, EM_LINK_DIALING, listener);
    em_handshake_terms terms = terms_for(link);
    em_handshake_hello(link->session, &terms, (uint32_t)net->config.rank, link->handshake);
    return link;
}

em_link *em_link_new_incoming(em_net *net, em_stream *stream)
{
    return new_link(net, stream, EM_LINK_AWAITS_HELLO, em_in_own_job(-1));
}

void em_link_free(em_link *link)
{
    link->net->config.wire_type->close(link->stream);
    em_secret_free(link->session, sizeof(em_session));
    free(link);
}

static ssize_t write_some(const em_link *link, const uint8_t *bytes, size_t size)
{
    return link->net->config.wire_type->send(link->stream, bytes, size);
}

/* A stream that is connected has room for a whole handshake. */
static bool write_all(const em_link *link, const uint8_t *bytes, size_t size)
{
    errno = ENOBUFS;
    return write_some(link, bytes, size) == (ssize_t)size;
}

static em_link_step enter(em_link *link, em_link_stage stage)
{
    link->stage = stage;
    link->polled_at_last_step = link->net->polled.seconds;
    return EM_STEP_MADE;
}

static size_t ready_size(const em_link *link)
{
    return em_record_frame_size(&link->session->send, EM_ENVELOPE_PREFIX_BYTES);
}

bool em_link_send_ready(em_link *link)
{
    uint8_t envelope[EM_ENVELOPE_PREFIX_BYTES] = {EM_ENVELOPE_READY};
    uint8_t frame[READY_MAX_BYTES];
    em_record record = {.size = sizeof envelope, .frame = frame, .plain = envelope};
    em_record_seal_next(&link->session->send, &record);
    return write_all(link, frame, ready_size(link));
}

/* Returns true if the hello is from a rank of the job in link->far_end, and then sets that rank. */
static bool answer_hello(em_link *link, uint8_t answer[EM_ANSWER_BYTES])
{
    const em_known_job *job = &link->net->jobs[link->far_end.job];
    if (!job->peers)
        return false;
    em_handshake_terms terms = terms_for(link);
    uint32_t rank;
    if (!em_handshake_answer(link->session, &terms, link->handshake, &rank, answer) ||
        rank >= (uint32_t)job->config.size ||
        (link->far_end.job == EM_OWN_JOB ? rank == terms.listener_id : !job->peers[rank]))
        return false;
    link->far_end.rank = (int)rank;
    return true;
}

/* A hello does not show which job it is from, so each is tried. */
static em_link_step take_hello(em_link *link)
{
    uint8_t answer[EM_ANSWER_BYTES];
    while (!answer_hello(link, answer)) {
        if (link->far_end.job + 1 == link->net->job_count)
            return EM_STEP_FORGED;
        link->far_end.job++;
    }
    return write_all(link, answer, sizeof answer) ? enter(link, EM_LINK_AWAITS_READY)
                                                  : EM_STEP_ENDED;
}

static em_link_step take_answer(em_link *link)
{
    if (!em_handshake_finish(link->session, link->handshake))
        return EM_STEP_FORGED;
    enter(link, EM_LINK_AWAITS_ACCEPT);
    return em_link_send_ready(link) ? EM_STEP_MADE : EM_STEP_ENDED;
}

static em_link_step take_ready(em_link *link)
{
    uint8_t envelope[EM_ENVELOPE_PREFIX_BYTES];
    em_record record = {.plain = envelope};
    bool is_ready = em_record_parse(&record, link->handshake) && record.kind == EM_RECORD_MESSAGE &&
                    record.size == sizeof envelope &&
                    em_record_open_next(&link->session->receive, &record) &&
                    envelope[0] == EM_ENVELOPE_READY;
    return is_ready ? EM_STEP_PROVEN : EM_STEP_FORGED;
}

/* Of the message that is being sent or read. */
static size_t message_size(const em_link *link)
{
    if (link->stage == EM_LINK_DIALING || link->stage == EM_LINK_AWAITS_HELLO)
        return EM_HELLO_BYTES;
    return link->stage == EM_LINK_AWAITS_ANSWER ? EM_ANSWER_BYTES : ready_size(link);
}

em_link_step em_link_advance(em_link *link)
{
    uint8_t *rest = link->handshake + link->filled;
    size_t size = message_size(link) - link->filled;
    ssize_t moved = link->stage == EM_LINK_DIALING
                        ? write_some(link, rest, size)
                        : link->net->config.wire_type->receive(link->stream, rest, size);
    if (moved <= 0)
        return moved < 0 ? EM_STEP_ENDED : EM_STEP_NONE;
    link->filled += (size_t)moved;
    if ((size_t)moved < size)
        return EM_STEP_MADE;
    link->filled = 0;
    switch (link->stage) {
    case EM_LINK_DIALING:
        return enter(link, EM_LINK_AWAITS_ANSWER);
    case EM_LINK_AWAITS_HELLO:
        return take_hello(link);
    case EM_LINK_AWAITS_ANSWER:
        return take_answer(link);
    default:
        return take_ready(link);
    }
}
