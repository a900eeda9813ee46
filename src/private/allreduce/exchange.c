#include "private/allreduce/exchange.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "base/float_mode.h"
#include "private/allreduce/masks.h"
#include "private/federation/call.h"

/* These are part of the protocol. A vector is short if a party would send no more than this. */
#define SHORT_BYTES 16384
#define PIECE_BYTES 65536

/* The rounds between sending a piece and waiting for the like, which cover the links' delay. */
#define LAG 8

/* Twice what can be under way to a party that reads. Waiting below that could deadlock. */
#define MOST_QUEUED_BYTES ((size_t)8 * LAG * PIECE_BYTES)

typedef struct {
    em_federation *federation;
    const em_encoding *encoding;
    const uint8_t *own;
    uint8_t *result;
    size_t count;
} reduction;

typedef struct {
    size_t first, count;
} piece;

/* So that not all turn to the same party first. `step` is from 1. */
static int later_party(const em_federation *federation, int step)
{
    return (federation->party + step) % federation->parties;
}

static int earlier_party(const em_federation *federation, int step)
{
    return later_party(federation, federation->parties - step);
}

static void read_noise(const reduction *self, piece part, void *words)
{
    const em_federation *federation = self->federation;
    size_t size = self->encoding->word_size;
    em_keystream_read(em_call_key(federation, federation->party),
                      em_call_stream(federation) + EM_MASK_NOISE,
                      part.first * size / EM_KEYSTREAM_BLOCK_BYTES, words, part.count * size);
}

/* Returns this party's words, which are in `room` if they are not the values themselves. */
static const void *encode(const reduction *self, piece part, void *room)
{
    const em_encoding *encoding = self->encoding;
    const uint8_t *values = self->own + part.first * encoding->value_size;
    if (!encoding->encode)
        return values;
    if (encoding->needs_noise)
        read_noise(self, part, room);
    encoding->encode(encoding, values, room, part.count);
    return room;
}

/* One step. Reals carry the masked count of outliers in front. A party that has any sends noise
 * for its values: otherwise, fixing one and calling again would reveal it. */
static uint64_t exchange_short(const reduction *self, size_t count, uint64_t outliers)
{
    em_federation *federation = self->federation;
    const em_encoding *encoding = self->encoding;
    struct {
        uint64_t outliers;
        uint8_t words[SHORT_BYTES / 2];
    } total, other;
    size_t bytes = count * encoding->word_size, skipped = encoding->bound ? 0 : sizeof outliers;
    size_t size = sizeof outliers - skipped + bytes;
    piece all = {0, count};

    total.outliers = other.outliers = 0;
    if (encoding->bound) {
        em_encoding counting = em_encoding_of_sum(sizeof outliers);
        em_mask(federation, &counting, EM_MASK_OUTLIERS, EM_EVERY_PARTY, 0, 1, &outliers,
                &total.outliers);
    }
    if (outliers)
        read_noise(self, all, total.words);
    em_mask(federation, encoding, EM_MASK_VALUES, EM_EVERY_PARTY, 0, count,
            outliers ? total.words : encode(self, all, total.words), total.words);
    for (int step = 1; step < federation->parties; step++)
        em_call_send(federation, later_party(federation, step), (char *)&total + skipped, size);
    for (int step = 1; step < federation->parties; step++) {
        if (!em_call_receive(federation, earlier_party(federation, step), (char *)&other + skipped,
                             size))
            return outliers;
        total.outliers += other.outliers;
        encoding->add(total.words, other.words, total.words, bytes / encoding->step);
    }
    /* A party with outliers has no input ready, so it must not be talked into going on. */
    if (total.outliers < outliers) {
        em_call_fail(federation, MPI_ERR_OTHER,
                     &(em_error){"another party sent a false count of values outside the bound"});
        return outliers;
    }
    if (total.outliers == 0 && encoding->decode)
        encoding->decode(encoding, total.words, self->result, count);
    else if (total.outliers == 0 && count > 0)
        memcpy(self->result, total.words, bytes);
    return total.outliers;
}

static size_t divide_up(size_t a, size_t b)
{
    return (a + b - 1) / b;
}

/* In each round, every party totals one piece. */
typedef struct {
    const reduction *reduction;
    size_t rounds, piece_count;
    uint8_t *words, *received;
} pipeline;

static piece piece_of(const pipeline *line, size_t round, int party)
{
    const reduction *self = line->reduction;
    size_t place = round * (size_t)self->federation->parties + (size_t)party;
    size_t first = em_min_size(place * line->piece_count, self->count);
    return (piece){first, em_min_size(line->piece_count, self->count - first)};
}

static void scatter(const pipeline *line, size_t round)
{
    const reduction *self = line->reduction;
    for (int step = 1; step < self->federation->parties; step++) {
        int party = later_party(self->federation, step);
        piece part = piece_of(line, round, party);
        em_mask(self->federation, self->encoding, EM_MASK_VALUES, party, part.first, part.count,
                encode(self, part, line->words), line->words);
        em_call_send(self->federation, party, line->words, part.count * self->encoding->word_size);
    }
}

static void total_own_piece(const pipeline *line, size_t round)
{
    const reduction *self = line->reduction;
    em_federation *federation = self->federation;
    const em_encoding *encoding = self->encoding;
    piece part = piece_of(line, round, federation->party);
    size_t bytes = part.count * encoding->word_size;
    uint8_t *values = self->result + part.first * encoding->value_size;
    uint8_t *total = encoding->decode ? line->words : values;
    const void *so_far = encode(self, part, line->words);
    for (int step = 1; step < federation->parties; step++, so_far = total) {
        if (!em_call_receive(federation, earlier_party(federation, step), line->received, bytes))
            return;
        encoding->add(so_far, line->received, total, bytes / encoding->step);
    }
    if (encoding->decode)
        encoding->decode(encoding, total, values, part.count);
    for (int step = 1; step < federation->parties; step++)
        em_call_send(federation, later_party(federation, step), values,
                     part.count * encoding->value_size);
}

static void collect(const pipeline *line, size_t round)
{
    const reduction *self = line->reduction;
    size_t size = self->encoding->value_size;
    for (int step = 1; step < self->federation->parties; step++) {
        int party = earlier_party(self->federation, step);
        piece part = piece_of(line, round, party);
        em_call_receive(self->federation, party, self->result + part.first * size,
                        part.count * size);
    }
}

static void exchange_long(const reduction *self)
{
    const em_encoding *encoding = self->encoding;
    size_t widest =
        encoding->word_size > encoding->value_size ? encoding->word_size : encoding->value_size;
    size_t parties = (size_t)self->federation->parties;
    pipeline line = {self, .rounds = divide_up(self->count, parties * (PIECE_BYTES / widest))};
    line.piece_count =
        divide_up(self->count, line.rounds * parties * EM_MASK_GRAIN) * EM_MASK_GRAIN;
    size_t bytes = line.piece_count * encoding->word_size;
    if (!(line.words = aligned_alloc(EM_MASK_GRAIN, 2 * bytes))) {
        em_call_fail(self->federation, MPI_ERR_NO_MEM, &(em_error){"out of memory"});
        return;
    }
    line.received = line.words + bytes;
    for (size_t step = 0; step < line.rounds + 2 * LAG && !em_call_has_failed(self->federation);
         step++) {
        /* A step queues two pieces at most, and draining sooner only slows short sums. */
        if (step * 2 * PIECE_BYTES > MOST_QUEUED_BYTES)
            em_call_drain(self->federation, MOST_QUEUED_BYTES);
        if (step < line.rounds)
            scatter(&line, step);
        if (step >= LAG && step - LAG < line.rounds)
            total_own_piece(&line, step - LAG);
        if (step >= 2 * LAG)
            collect(&line, step - 2 * LAG);
    }
    free(line.words);
}

uint64_t em_exchange_masked(em_federation *federation, const em_encoding *encoding, const void *own,
                            void *result, size_t count, uint64_t outliers)
{
    reduction self = {federation, encoding, own, result, count};
    bool is_short =
        count <= SHORT_BYTES / (encoding->word_size * (size_t)(federation->parties - 1));
    em_float_mode mode = em_use_default_float_mode();
    outliers = exchange_short(&self, is_short ? count : 0, outliers);
    if (!is_short && outliers == 0)
        exchange_long(&self);
    em_restore_float_mode(mode);
    return outliers;
}
