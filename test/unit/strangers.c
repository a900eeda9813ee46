/* Connections that do not belong to the job, on each wire: junk, a recording of an earlier run with
 * the same key, and more idle ones than a rank has places for. The job goes on and gets nothing
 * from them. Ranks that differ in their terms never connect. */
#include "../support/net_pair.h"

#define IDLERS 140

static const em_wire_type *real_wire;
static struct {
    size_t size;
    uint8_t bytes[1024];
} * recording;

static ssize_t send_and_record(em_stream *stream, const void *bytes, size_t size)
{
    ssize_t sent = real_wire->send(stream, bytes, size);
    if (sent > 0 && own_rank == 0) {
        CHECK(recording->size + (size_t)sent <= sizeof recording->bytes);
        memcpy(recording->bytes + recording->size, bytes, (size_t)sent);
        recording->size += (size_t)sent;
    }
    return sent;
}

static void converse(void)
{
    await_messages(own_rank);
    send_message(DIRECT, 100);
    await_messages(1);
}

static em_stream *connect_stranger(void)
{
    em_stream *stream = real_wire->connect(net->wire, &ranks[1].address, 0);
    CHECK(stream);
    return stream;
}

/* Sends the bytes on a new connection, and returns how many came back before it was closed. */
static size_t intrude(const uint8_t *bytes, size_t size)
{
    em_stream *stream = connect_stranger(), *ready[64];
    size_t answered = 0;
    for (ssize_t got = 0; got >= 0; rest()) {
        uint8_t answer[256];
        real_wire->poll(net->wire, ready, 64);
        ssize_t sent = size > 0 ? real_wire->send(stream, bytes, size) : 0;
        bytes += sent > 0 ? sent : 0;
        size -= sent > 0 ? (size_t)sent : 0;
        got = real_wire->receive(stream, answer, sizeof answer);
        answered += got > 0 ? (size_t)got : 0;
    }
    real_wire->close(stream);
    return answered;
}

static void pester(void)
{
    static uint8_t junk[100000];
    CHECK(intrude(memset(junk, 0, sizeof junk), EM_HELLO_BYTES) == 0);
    em_random(junk, sizeof junk);
    CHECK(intrude(junk, sizeof junk) == 0);
    /* A hello can be replayed, and earns an answer that is of no use without its private key. */
    CHECK(intrude(recording->bytes, recording->size) <= EM_ANSWER_BYTES);
}

static void converse_among_strangers(void)
{
    em_stream *idlers[IDLERS] = {0};
    for (int i = 0; i < IDLERS && own_rank == 0; i++)
        idlers[i] = connect_stranger();
    if (own_rank == 0)
        pester();
    converse();
    if (own_rank == 0)
        pester();
    await_messages(1 + own_rank);
    send_message(DIRECT, 100);
    await_messages(2);
    CHECK(em_net_count(net).connections == 1);
    for (int i = 0; i < IDLERS && own_rank == 0; i++)
        real_wire->close(idlers[i]);
}

static void check_strangers(const em_wire_type *wire)
{
    em_wire_type recorder = *(real_wire = wire);
    recorder.send = send_and_record;
    recording = shared_memory(sizeof *recording);
    CHECK(run_pair(pair_config(&recorder), converse, -1) && both_finished());
    CHECK(recording->size > EM_HELLO_BYTES + 100);
    CHECK(run_pair(pair_config(wire), converse_among_strangers, -1) && both_finished());
    CHECK(ranks[1].received == 2);
}

static bool connects(const em_handshake_terms *ours, const em_handshake_terms *theirs)
{
    static em_session connector, listener;
    uint8_t hello[EM_HELLO_BYTES], answer[EM_ANSWER_BYTES], old_answer[EM_ANSWER_BYTES];
    uint32_t id;
    em_handshake_hello(&connector, ours, 7, hello);
    if (!em_handshake_answer(&listener, theirs, hello, &id, old_answer))
        return false;
    em_handshake_hello(&connector, ours, 7, hello);
    CHECK(!em_handshake_finish(&connector, old_answer));
    em_handshake_hello(&connector, ours, 7, hello);
    return em_handshake_answer(&listener, theirs, hello, &id, answer) &&
           em_handshake_finish(&connector, answer) && id == 7;
}

static void check_terms(void)
{
    const uint8_t key[EM_KEY_BYTES] = {1}, other_key[EM_KEY_BYTES] = {1, [31] = 1};
    const em_handshake_terms terms = {.key = key,
                                      .purpose = EM_PURPOSE_RANKS,
                                      .listener_id = 3,
                                      .job_size = 8,
                                      .job_value = {9},
                                      .job_id = "job",
                                      .rekey_bytes = EM_REKEY_BYTES_MAX};
    em_handshake_terms others[] = {terms, terms, terms, terms, terms, terms, terms, terms};
    others[0].key = other_key;
    others[1].purpose = EM_PURPOSE_LAUNCHER;
    others[2].listener_id += 1 << 24;
    others[3].job_size += 1 << 24;
    others[4].job_value[EM_JOB_VALUE_BYTES - 1] = 1;
    others[5].job_id = "job2";
    others[6].job_id = "";
    others[7].cipher = EM_AEGIS_128L;
    CHECK(connects(&terms, &terms));
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        CHECK(!connects(&terms, &others[i]));
}

int main(void)
{
    check_terms();
    for (size_t i = 0; i < WIRE_COUNT; i++)
        check_strangers(wires[i]);
    return 0;
}
