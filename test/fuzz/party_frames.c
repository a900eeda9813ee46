/* What a party that holds the channel's keys can send to a lane in one call. The input's first byte
 * says whether that party has gone before the call starts. Each four bytes after it choose a record
 * and a change to it. The call may succeed only on the right terms and data. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../support/check.h"
#include "private/federation/lane.h"

enum { SEQUENCE = 7, DATA_BYTES = 200, MOST_RECORDS = 12 };
enum { TERMS, DATA, EARLIER_REFUSAL, REFUSAL, FAILURE, RECORD_TYPES };
enum { UNCHANGED, OTHER_BYTE, OTHER_SIZE, OTHER_KIND, OTHER_FRAME, CHANGES };

static const em_terms terms = {"EMPICH_Allreduce", "MPI_SUM", "float32", 50, .bound = 1};

/* A failed lane would wait for the other end to read its last notice. */
int ioctl(int fd, unsigned long request, ...)
{
    (void)fd;
    (void)request;
    return -1;
}

static void send_record(int fd, em_cipher *cipher, const uint8_t choice[4])
{
    int type = choice[0] % RECORD_TYPES, change = choice[1] % CHANGES;
    union {
        em_notice notice;
        uint8_t bytes[1024];
    } body = {.bytes = {0}};
    if (type == TERMS)
        em_notice_of_terms(&body.notice, SEQUENCE, &terms);
    else if (type != DATA)
        em_notice_of_failure(&body.notice, type == FAILURE ? EM_NOTICE_FAILURE : EM_NOTICE_REFUSAL,
                             SEQUENCE - (type == EARLIER_REFUSAL), &(em_failure){1, {"why"}});
    size_t size = type == DATA ? DATA_BYTES : em_notice_size(&body.notice);
    if (change == OTHER_BYTE)
        memset(body.bytes + choice[2] % size, choice[3], choice[1] > 127 ? 512 : 1);
    uint8_t frame[sizeof body + EM_RECORD_OVERHEAD];
    em_record record = {
        (type == DATA) != (change == OTHER_KIND) ? EM_RECORD_SEGMENT : EM_RECORD_MESSAGE,
        change == OTHER_SIZE ? (size_t)choice[2] * 4 + choice[3] % 4 : size, frame, .plain = &body};
    em_record_seal_next(cipher, &record);
    size = record.size + EM_RECORD_OVERHEAD;
    if (change == OTHER_FRAME)
        frame[choice[2] % size] ^= choice[3];
    CHECK(send(fd, frame, size, 0) == (ssize_t)size);
}

/* Whether earlier refusals, the terms and the data come in that order. `is_unchanged` is about the
 * records that decide it. */
static bool holds_right_records(const uint8_t *choices, size_t records, bool *is_unchanged)
{
    bool has_terms = false;
    *is_unchanged = true;
    for (size_t i = 0; i < records; i++) {
        int type = choices[4 * i] % RECORD_TYPES;
        *is_unchanged &= choices[4 * i + 1] % CHANGES == UNCHANGED;
        if (has_terms)
            return type == DATA;
        if (type != TERMS && type != EARLIER_REFUSAL)
            return false;
        has_terms = type == TERMS;
    }
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    em_channel_state state = {1, "bob", .receive_key = {1}, .timeout_seconds = 1};
    em_cipher cipher;
    em_cipher_init(&cipher, EM_AES_256_GCM, state.receive_key, EM_REKEY_BYTES_MAX);
    cipher.next_number = 1;
    size_t records = (size - 1) / 4 < MOST_RECORDS ? (size - 1) / 4 : MOST_RECORDS;
    for (size_t i = 0; i < records; i++)
        send_record(ends[1], &cipher, data + 1 + 4 * i);
    bool has_gone = data[0] % 2;
    shutdown(ends[1], has_gone ? SHUT_RDWR : SHUT_WR);

    em_lane *lane = em_lane_new(0, 2, "alice");
    em_notice own;
    uint8_t received[DATA_BYTES];
    memset(received, 1, sizeof received);
    em_lane_attach(lane, ends[0], &state);
    em_notice_of_terms(&own, SEQUENCE, &terms);
    em_lane_begin(lane, &own);
    bool has_worked = em_lane_receive(lane, 1, received, sizeof received) && em_lane_finish(lane);

    bool is_unchanged, is_right = holds_right_records(data + 1, records, &is_unchanged);
    CHECK(!is_unchanged || has_worked == (is_right && !has_gone));
    const char *text = em_lane_failure(lane)->reason.text;
    CHECK(has_worked == (em_lane_failure(lane)->error_class == MPI_SUCCESS));
    CHECK(has_worked || (strstr(text, "'bob'") && !memchr(received, 1, sizeof received)));
    for (; *text; text++)
        CHECK(*text >= ' ' && *text <= '~');
    em_lane_free(lane);
    close(ends[1]);
    return 0;
}
