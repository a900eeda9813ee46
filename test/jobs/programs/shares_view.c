/* Writes down all that a rank holds, receives and draws while it computes on constant inputs. It is
 * linked with libempich's objects and --wrap for the four functions below.
 *
 * CASE is a path. PATH.PARTY.RANK gets records: a label of 24 bytes, a size, and so many bytes. The
 * info keys `no_zero_shares`, `no_masks` and `no_progress` are the controls. */
#include "private/federation/call.h"
#include "private/shares/vector.h"
#include "shares.h"

static FILE *file;
static const char *operation = "";
static bool omits_zero_shares, omits_masks, omits_progress;

static void note(const char *what, const void *data, uint64_t size)
{
    char label[24] = {0};
    snprintf(label, sizeof label, "%s %s", operation, what);
    EXPECT(fwrite(label, sizeof label, 1, file) == 1 && fwrite(&size, sizeof size, 1, file) == 1 &&
           fwrite(data, 1, size, file) == size);
}

__typeof__(em_call_receive) __real_em_call_receive;
bool __wrap_em_call_receive(em_federation *f, int from, void *data, size_t size)
{
    bool is_well = __real_em_call_receive(f, from, data, size);
    note("got", data, size);
    note("from", &(uint64_t){(uint64_t)from}, sizeof(uint64_t));
    note("order", &(uint64_t){0}, sizeof(uint64_t));
    return is_well;
}

__typeof__(em_call_send) __real_em_call_send;
void __wrap_em_call_send(em_federation *f, int to, const void *data, size_t size)
{
    __real_em_call_send(f, to, data, size);
    note("order", &(uint64_t){1}, sizeof(uint64_t));
}

__typeof__(em_keystream_read) __real_em_keystream_read;
void __wrap_em_keystream_read(const em_keystream *key, uint64_t stream, uint64_t block, void *out,
                              size_t size)
{
    __real_em_keystream_read(key, stream, omits_progress ? 0 : block, out, size);
    if (omits_masks)
        memset(out, 0, size);
    note("drew", out, size);
    note("block", &block, sizeof block);
}

void __real_em_add_zero_shares(em_trio *trio, em_ring ring, uint64_t *terms, size_t count);
void __wrap_em_add_zero_shares(em_trio *trio, em_ring ring, uint64_t *terms, size_t count)
{
    if (!omits_zero_shares)
        __real_em_add_zero_shares(trio, ring, terms, count);
}

static void finish(EMPICH_Share result, uint64_t sent_before)
{
    uint64_t sent = em_federation_bytes_sent(federation) - sent_before;
    note("sent", &sent, sizeof sent);
    for (int c = EM_FIRST; result && result->words.first && c <= EM_SECOND; c++)
        note("held", em_component(result->words, c), em_share_words(result) * sizeof(uint64_t));
}

#define WATCH(name, result, call)                                                                  \
    do {                                                                                           \
        uint64_t before = em_federation_bytes_sent(federation);                                    \
        operation = name;                                                                          \
        EXPECT((call) == MPI_SUCCESS);                                                             \
        finish(result, before);                                                                    \
    } while (0)

/* Twice on the same shares: what arrives must be masked afresh. */
#define WATCH_SHARE(name, call)                                                                    \
    for (int time = 0; time < 2; time++) {                                                         \
        EMPICH_Share r;                                                                            \
        WATCH(time ? #name "'" : #name, r, call);                                                  \
        EMPICH_Share_free(&r);                                                                     \
    }

int main(int argc, char **argv)
{
    join(argc, argv);
    char path[4096];
    snprintf(path, sizeof path, "%s.%d.%d", argv[3], party, rank);
    EXPECT((file = fopen(path, "w")));
    omits_progress = setting("no_progress", 0);
    MPI_Count count = setting("count", 1), side = setting("side", 1);
    int64_t *ones = allocate((size_t)count, 8), *zeros = allocate((size_t)count, 8);
    memset(ones, 0xff, (size_t)count * 8);

    EMPICH_Share x, y, real, bits, more_bits, flag, flags, square;
    EMPICH_Federation f = federation;
    WATCH("input", x, EMPICH_Share_input(zeros, count, MPI_INT64_T, 0, f, &x));
    WATCH("input_last", y, EMPICH_Share_input(ones, count, MPI_INT64_T, parties - 1, f, &y));
    WATCH("input_bits", bits, EMPICH_Share_input_bits(zeros, count, 64, 1, f, &bits));
    WATCH("more_bits", more_bits, EMPICH_Share_input_bits(ones, count, 64, 2, f, &more_bits));
    WATCH("to_flag", flag, EMPICH_Share_to_bits(x, 1, &flag));
    EMPICH_Share_convert(y, MPI_DOUBLE, &real);
    WATCH("input_square", square,
          EMPICH_Share_input(zeros, side * side, MPI_INT64_T, 1, f, &square));

    /* The control keeps its inputs' shares, so that only the products can give it away. */
    omits_zero_shares = setting("no_zero_shares", 0);
    omits_masks = setting("no_masks", 0);
    WATCH_SHARE(multiply, EMPICH_Share_multiply(x, y, &r));
    WATCH_SHARE(and, EMPICH_Share_and(bits, more_bits, &r));
    WATCH_SHARE(fixed, EMPICH_Share_multiply(real, real, &r));
    WATCH_SHARE(dot, EMPICH_Share_dot(x, y, &r));
    WATCH_SHARE(matmul, EMPICH_Share_matmul(square, square, side, side, side, &r));
    WATCH("flags", flags, EMPICH_Share_less(y, x, &flags));
    WATCH_SHARE(less, EMPICH_Share_less(y, x, &r));
    WATCH_SHARE(less_fixed, EMPICH_Share_less(real, real, &r));
    WATCH_SHARE(less_mixed, EMPICH_Share_less(real, x, &r));
    WATCH_SHARE(equal, EMPICH_Share_equal(x, x, &r));
    WATCH_SHARE(select, EMPICH_Share_select(flags, x, y, &r));
    WATCH_SHARE(truncate, EMPICH_Share_truncate(y, 7, &r));
    WATCH_SHARE(to_bits, EMPICH_Share_to_bits(y, 64, &r));
    WATCH_SHARE(from_bits, EMPICH_Share_from_bits(bits, &r));
    WATCH_SHARE(from_flag, EMPICH_Share_from_bits(flag, &r));
    WATCH("reveal", NULL, EMPICH_Share_reveal(y, EMPICH_ALL, ones));
    WATCH("reveal_to_1", NULL, EMPICH_Share_reveal(y, 1, ones));
    WATCH("maximum", NULL, EMPICH_Allreduce(zeros, ones, count, MPI_INT64_T, MPI_MAX, f));
    EXPECT(fclose(file) == 0);
    return leave();
}
