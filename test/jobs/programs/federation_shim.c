/* Makes federation.c a party that keeps a log or misbehaves. It is linked with libempich's objects
 * and --wrap, and the environment chooses:
 *   SPY=FOLDER    log each channel's seed, and every record received, to a file for each rank
 *   MASKS=chain   mask only with the neighbours in the roster, as HEAR does
 *   MASKS=stale   use the same keystreams in every call
 *   MASKS=blind   use keystreams that do not depend on the terms
 *   KEYS=sought   say whether a lane's seed lies in shared memory
 *   KEYS=plain    the same, but send the seed as it is
 *   OFFER=uneven  tell alice of one rank more than the others
 *   JUNK=KIND     spoil the 20th record of data that this rank sends
 *   OUTLIERS=-1   claim that many values outside the bound
 *   LINKS=deaf    send without reading, and end once that has stalled for two seconds
 *   LINKS=watched fail if a queue grows beyond 8 MiB */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "../../support/check.h"
#include "private/allreduce/masks.h"
#include "private/federation/call.h"
#include "private/federation/lane.h"
#include "private/federation/ranks.h"

#define WRAP(name) extern __typeof__(name) __real_##name, __wrap_##name
WRAP(em_channel_open);
WRAP(em_channel_peek_any);
WRAP(em_channel_take);
WRAP(em_channel_queue);
WRAP(em_call_key);
WRAP(em_call_stream);
WRAP(em_call_first_block);
WRAP(em_ranks_pass_secret);
WRAP(em_lane_send);
WRAP(em_keystream_read);
WRAP(em_count_outliers);
WRAP(em_call_receive);

enum { SEED = 2, SENT_TO_ALICE, MOST_CHANNELS = 64 };

static struct {
    const em_channel *channel;
    int party;
    uint32_t lane;
} channels[MOST_CHANNELS];
static int channels_made;
static em_record_kind last_kind;
static size_t last_size;

static bool is_set(const char *variable, const char *value)
{
    const char *found = getenv(variable);
    return found && strcmp(found, value) == 0;
}

static void log_entry(const em_channel *channel, uint32_t kind, const void *bytes, size_t size)
{
    static FILE *log;
    char path[4096];
    if (!getenv("SPY"))
        return;
    if (!log && snprintf(path, sizeof path, "%s/%d", getenv("SPY"), getpid()))
        CHECK((log = fopen(path, "w")));
    int found = channels_made - 1;
    while (channels[found].channel != channel)
        found--;
    fwrite((uint32_t[]){channels[found].party, channels[found].lane, kind, size}, 16, 1, log);
    fwrite(bytes, size, 1, log);
}

static void seek_in_shared_memory(const uint8_t seed[EM_KEY_BYTES])
{
    char line[1024], access[5], *start, *end;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        if (sscanf(line, "%p-%p %4s", (void **)&start, (void **)&end, access) == 3 &&
            strcmp(access, "rw-s") == 0 && memmem(start, (size_t)(end - start), seed, EM_KEY_BYTES))
            printf("a seed is in shared memory\n");
    fclose(maps);
}

void __wrap_em_ranks_pass_secret(const em_federation *federation, int from, int to, void *secret,
                                 size_t size)
{
    if (!is_set("KEYS", "plain"))
        __real_em_ranks_pass_secret(federation, from, to, secret, size);
    else if (federation->rank == from)
        MPI_Send(secret, (int)size, MPI_BYTE, to, 0, federation->comm);
    else
        MPI_Recv(secret, (int)size, MPI_BYTE, from, 0, federation->comm, MPI_STATUS_IGNORE);
}

/* A gateway's first data are its offers. What each rank sends goes to its log too, as if alice
 * were sure to get it before the call fails. */
void __wrap_em_lane_send(em_lane *lane, int party, const void *data, size_t size)
{
    uint8_t offer[8];
    if (is_set("OFFER", "uneven") && party == 0 && size == sizeof offer) {
        data = memcpy(offer, data, size);
        offer[0]++;
    }
    if (party == 0 && size > 0)
        log_entry(channels[channels_made - 1].channel, SENT_TO_ALICE, data, size);
    __real_em_lane_send(lane, party, data, size);
}

em_channel *__wrap_em_channel_open(int fd, const em_channel_state *state, em_error *error)
{
    em_channel *channel = __real_em_channel_open(fd, state, error);
    CHECK(channels_made < MOST_CHANNELS);
    channels[channels_made].channel = channel;
    channels[channels_made].party = state->party;
    channels[channels_made++].lane = state->lane;
    if (getenv("KEYS"))
        seek_in_shared_memory(state->seed);
    log_entry(channel, SEED, state->seed, sizeof state->seed);
    return channel;
}

int __wrap_em_channel_peek_any(em_channel *channel, em_record_kind *kind, size_t *size,
                               em_error *error)
{
    int result = __real_em_channel_peek_any(channel, kind, size, error);
    last_kind = *kind;
    last_size = *size;
    return result;
}

int __wrap_em_channel_take(em_channel *channel, void *body, em_error *error)
{
    int result = __real_em_channel_take(channel, body, error);
    log_entry(channel, last_kind, body, last_size);
    return result;
}

const em_keystream *__wrap_em_call_key(const em_federation *federation, int party)
{
    int distance = abs(party - federation->party);
    bool is_left_out =
        is_set("MASKS", "chain") && distance > 1 && distance < federation->parties - 1;
    return is_left_out ? NULL : __real_em_call_key(federation, party);
}

void __wrap_em_keystream_read(const em_keystream *keystream, uint64_t stream, uint64_t block,
                              void *out, size_t size)
{
    if (keystream)
        __real_em_keystream_read(keystream, stream, block, out, size);
    else
        memset(out, 0, size);
}

uint64_t __wrap_em_call_stream(const em_federation *federation)
{
    return is_set("MASKS", "stale") ? 0 : __real_em_call_stream(federation);
}

uint64_t __wrap_em_call_first_block(const em_federation *federation)
{
    return is_set("MASKS", "stale") || is_set("MASKS", "blind")
               ? 0
               : __real_em_call_first_block(federation);
}

uint64_t __wrap_em_count_outliers(const em_encoding *encoding, const void *values, size_t count)
{
    return is_set("OUTLIERS", "-1") ? UINT64_MAX
                                    : __real_em_count_outliers(encoding, values, count);
}

/* It still joins, which takes only short records. */
bool __wrap_em_call_receive(em_federation *federation, int party, void *data, size_t size)
{
    if (!is_set("LINKS", "deaf") || size < 1024)
        return __real_em_call_receive(federation, party, data, size);
    alarm(2);
    return true;
}

static void send_raw(em_channel *channel, const void *bytes, size_t size)
{
    em_error error;
    while (em_channel_flush(channel, &error) == 0)
        continue;
    while (send(em_channel_descriptor(channel), bytes, size, MSG_NOSIGNAL) < 0)
        continue;
}

bool __wrap_em_channel_queue(em_channel *channel, em_record_kind kind, const void *body,
                             size_t size)
{
    static int records;
    CHECK(!is_set("LINKS", "watched") || em_channel_queued(channel) <= 8 << 20);
    if (kind != EM_RECORD_SEGMENT || ++records != 20 || !getenv("JUNK"))
        return __real_em_channel_queue(channel, kind, body, size);
    em_notice notice;
    memset(&notice, '\033', sizeof notice);
    if (is_set("JUNK", "short"))
        return __real_em_channel_queue(channel, kind, body, size - 4);
    if (is_set("JUNK", "escapes"))
        notice.type = EM_NOTICE_FAILURE;
    if (is_set("JUNK", "notice") || is_set("JUNK", "escapes"))
        return __real_em_channel_queue(channel, EM_RECORD_MESSAGE, &notice, sizeof notice);
    if (is_set("JUNK", "text"))
        send_raw(channel, "GET / HTTP/1.0\r\n\r\n", 18);
    if (is_set("JUNK", "header")) /* the right one, but twice */
        send_raw(channel, &(uint32_t){(uint32_t)size | 1U << 31}, 4);
    if (is_set("JUNK", "promise")) /* of more than will ever come */
        send_raw(channel, &(uint32_t){(uint32_t)EM_RECORD_MAX_BODY | 1U << 31}, 4);
    return __real_em_channel_queue(channel, kind, body, size);
}
