/* collective_types ITEMS STRIDE
 *
 * Every collective on blocks of ITEMS records, of which a datatype covers only some fields, so that
 * basic elements straddle the cuts. The types are freed while the call is pending. Of the ways to
 * make each call, one in STRIDE is tried. */
#include "each_collective.h"

#include <stddef.h>

enum { FILLER = -7, ROOT = 1 };

typedef struct {
    short little;
    long double wide;
    signed char tiny;
    double real;
} record;

typedef enum { LONG_DOUBLES, STRUCTS, ONE_ELEMENT, FROM_BOTTOM, SHAPE_COUNT } shape;

/* Of the call in progress, for the operation, which may not ask a freed type. */
static struct {
    bool has_only_wide;
    long records_in_element;
    MPI_Aint displacement;
} now;

static int rank, ranks, items;

static void set(record *it, int value)
{
    it->wide = value;
    if (!now.has_only_wide) {
        it->little = (short)value;
        it->tiny = (signed char)value;
    }
}

static bool holds(const record *it, int value)
{
    int others = now.has_only_wide ? FILLER : value;
    return it->wide == value && it->little == others && it->tiny == (signed char)others &&
           it->real == FILLER;
}

static void add(void *from, void *to, int *count, MPI_Datatype *type)
{
    (void)type;
    const record *in = (record *)((uintptr_t)from + (uintptr_t)now.displacement);
    record *out = (record *)((uintptr_t)to + (uintptr_t)now.displacement);
    for (long i = 0; i < *count * now.records_in_element; i++) {
        out[i].wide += in[i].wide;
        if (!now.has_only_wide) {
            out[i].little = (short)(out[i].little + in[i].little);
            out[i].tiny = (signed char)(out[i].tiny + in[i].tiny);
        }
    }
}

static record *new_records(long count)
{
    record *all = malloc(((size_t)count + 1) * sizeof *all);
    for (long i = 0; i <= count; i++)
        all[i] = (record){FILLER, FILLER, FILLER, FILLER};
    return all;
}

static buffer describe(record *records, shape which)
{
    MPI_Aint base = which == FROM_BOTTOM ? (MPI_Aint)records : 0;
    MPI_Aint offsets[] = {base + offsetof(record, wide), base + offsetof(record, tiny),
                          base + offsetof(record, little)};
    MPI_Datatype fields, one, type;
    MPI_Type_create_struct(now.has_only_wide ? 1 : 3, (int[]){1, 1, 1}, offsets,
                           (MPI_Datatype[]){MPI_LONG_DOUBLE, MPI_SIGNED_CHAR, MPI_SHORT}, &fields);
    MPI_Type_create_resized(fields, base, sizeof(record), &one);
    MPI_Type_contiguous(which == ONE_ELEMENT ? items : 1, one, &type);
    MPI_Type_commit(&type);
    MPI_Type_free(&fields);
    MPI_Type_free(&one);
    return buffer_of(which == FROM_BOTTOM ? MPI_BOTTOM : records, which == ONE_ELEMENT ? 1 : items,
                     type);
}

static bool may_be_in_place(collective kind)
{
    bool has_root = kind <= SCATTERV || kind == REDUCE;
    return kind != BCAST && (!has_root || rank == ROOT);
}

static void try_call(collective kind, shape which, bool wants_in_place, form how)
{
    call it = {.kind = kind, .how = how, .comm = MPI_COMM_WORLD, .root = ROOT};
    bool in_place = wants_in_place && may_be_in_place(kind);
    /* A reduction's two buffers share one type. */
    if (which == FROM_BOTTOM && kind >= REDUCE && !in_place)
        which = STRUCTS;
    long sent = (long)items * blocks_sent(&it), received = (long)items * blocks_received(&it);
    bool sends_from_result = kind == BCAST ? rank == ROOT : in_place && !is_scatter(kind);
    long room = sends_from_result && sent > received ? sent : received;
    record *out = new_records(sent), *in = new_records(room);
    now.has_only_wide = which == LONG_DOUBLES;
    now.records_in_element = which == ONE_ELEMENT ? items : 1;
    now.displacement = which == FROM_BOTTOM ? (MPI_Aint)in : 0;
    record *input = !sends_from_result ? out : in + (received > sent ? (long)rank * items : 0);
    for (long i = 0; i < sent; i++)
        set(&input[i], input_of(rank, i));

    it.sent = describe(out, which);
    it.received = describe(in, which);
    if (in_place)
        (is_scatter(kind) ? &it.received : &it.sent)->address = MPI_IN_PLACE;
    MPI_Op_create(add, 1, &it.op);
    begin_call(&it);
    MPI_Type_free(&it.sent.type);
    MPI_Type_free(&it.received.type);
    MPI_Op_free(&it.op);
    end_call(&it);

    bool is_right = holds(&in[room], FILLER);
    for (long i = 0; i < received && !(in_place && is_scatter(kind)); i++) {
        int expected = result_of(&it, rank, ranks, items, i);
        is_right &= expected == UNDEFINED || holds(&in[i], expected);
    }
    if (!is_right)
        fprintf(stderr, "%s, shape %d, in place %d, form %d, rank %d\n", collective_names[kind],
                which, in_place, how, rank);
    EXPECT(is_right);
    free(out);
    free(in);
}

/* Only ranks of the same parity exchange anything. */
static void zero_counts_beside_null_types(bool in_place, form how)
{
    call it = {.kind = ALLTOALLW, .how = how, .comm = MPI_COMM_WORLD};
    long all = (long)items * ranks;
    record *out = new_records(all), *in = new_records(all);
    now.has_only_wide = false;
    it.sent = describe(out, STRUCTS);
    it.received = describe(in, STRUCTS);
    it.sent.address = in_place ? MPI_IN_PLACE : out;
    for (int peer = 1 - rank % 2; peer < ranks; peer += 2) {
        it.sent.counts[peer] = it.received.counts[peer] = 0;
        it.sent.types[peer] = it.received.types[peer] = MPI_DATATYPE_NULL;
    }
    for (long i = 0; i < all; i++)
        set(in_place ? &in[i] : &out[i], it.sent.counts[i / items] ? input_of(rank, i) : FILLER);
    begin_call(&it);
    MPI_Type_free(&it.sent.type);
    MPI_Type_free(&it.received.type);
    end_call(&it);
    for (long i = 0; i < all; i++)
        EXPECT(holds(&in[i],
                     it.sent.counts[i / items] ? result_of(&it, rank, ranks, items, i) : FILLER));
    free(out);
    free(in);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    EXPECT(argc == 3);
    items = (int)strtol(argv[1], NULL, 10);
    rank = rank_in(MPI_COMM_WORLD);
    ranks = size_of(MPI_COMM_WORLD);
    const form forms[] = {BLOCKING, NONBLOCKING, PERSISTENT};
    int stride = (int)strtol(argv[2], NULL, 10), ways = 2 * SHAPE_COUNT;
    for (int i = BCAST * ways; i < COLLECTIVE_COUNT * ways; i += stride)
        try_call((collective)(i / ways), (shape)(i % ways / 2), i % 2, forms[i % COUNT_OF(forms)]);
    for (int i = 0; i < 2 * COUNT_OF(forms); i++)
        zero_counts_beside_null_types(i % 2, forms[i / 2]);
    return say_done();
}
