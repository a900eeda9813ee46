/* MPIX_C_FLOAT16 and MPIX_BFLOAT16, as datatypes and in every kind of reduction. */
#include <stddef.h>

#include "../../support/half_model.h"
#include "algorithms.h"
#include "cases.h"

#define N HALF_VALUES

static const MPI_Op ops[HALF_OP_COUNT] = {MPI_SUM, MPI_PROD, MPI_MIN, MPI_MAX};

static MPI_Datatype type;
static half_format format;
static int me, ranks;
static uint16_t left[N], right[N], expected[N], mine[N], out[N];

static void expect_out(const uint16_t *wanted, int count)
{
    EXPECT(memcmp(out, wanted, 2 * (size_t)count) == 0);
    memset(out, 0x55, sizeof out);
}

static void description(void)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length, size, integers, addresses, types, combiner;
    MPI_Aint lower_bound, extent;
    EXPECT(type == (format == FLOAT16 ? 0x4c000246 : 0x4c00024c));
    MPI_Type_get_name(type, name, &length);
    EXPECT(strcmp(name, format == FLOAT16 ? "MPIX_C_FLOAT16" : "MPIX_BFLOAT16") == 0);
    MPI_Type_size(type, &size);
    MPI_Type_get_extent(type, &lower_bound, &extent);
    EXPECT(size == 2 && lower_bound == 0 && extent == 2);
    MPI_Type_get_true_extent(type, &lower_bound, &extent);
    EXPECT(lower_bound == 0 && extent == 2);
    MPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
    EXPECT(combiner == MPI_COMBINER_NAMED);
}

static void refusals(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    const MPI_Op others[] = {MPI_LAND, MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MAXLOC};
    for (int i = 0; i < COUNT_OF(others); i++) {
        EXPECT(class_of(MPI_Allreduce(mine, out, 1, type, others[i], MPI_COMM_WORLD)) ==
               MPI_ERR_OP);
        EXPECT(class_of(MPI_Reduce_local(mine, out, 1, type, others[i])) == MPI_ERR_OP);
    }
    MPI_Datatype copy = type;
    EXPECT(class_of(MPI_Type_free(&copy)) == MPI_ERR_TYPE);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

static void packing(void)
{
    struct record {
        uint16_t number;
        char letter;
    } records[] = {{0x1234, 'a'}, {0xfe01, 'b'}}, back[2] = {0};
    MPI_Datatype both;
    MPI_Aint lower_bound, extent, size, at = 0;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offsetof(struct record, letter)},
                           (MPI_Datatype[]){type, MPI_CHAR}, &both);
    MPI_Type_commit(&both);
    MPI_Type_get_extent(both, &lower_bound, &extent);
    EXPECT(extent == sizeof(struct record));

    uint8_t packed[6];
    MPI_Pack_external_size("external32", 2, both, &size);
    MPI_Pack_external("external32", records, 2, both, packed, sizeof packed, &at);
    EXPECT(size == 6 && at == 6);
    EXPECT(memcmp(packed, (uint8_t[]){0x12, 0x34, 'a', 0xfe, 0x01, 'b'}, 6) == 0);
    MPI_Unpack_external("external32", packed, sizeof packed, &(MPI_Aint){0}, back, 2, both);
    EXPECT(back[0].number == 0x1234 && back[1].number == 0xfe01 && back[1].letter == 'b');

    MPI_Pack(records, 2, both, packed, sizeof packed, &(int){0}, MPI_COMM_WORLD);
    MPI_Unpack(packed, sizeof packed, &(int){3}, out, 1, type, MPI_COMM_WORLD);
    expect_out(&records[1].number, 1);
    MPI_Type_free(&both);
}

static MPI_Datatype every_other(void)
{
    MPI_Datatype spaced;
    MPI_Type_vector(N / 2, 1, 2, type, &spaced);
    MPI_Type_commit(&spaced);
    return spaced;
}

static void messages(void)
{
    MPI_Datatype spaced = every_other();
    MPI_Status status;
    int count, elements, before = (me + ranks - 1) % ranks;
    for (int i = 0; i < N; i++) {
        mine[i] = (uint16_t)(i + me);
        expected[i] = (uint16_t)(2 * i + before);
    }
    MPI_Sendrecv(mine, 1, spaced, (me + 1) % ranks, 0, out, N, type, before, 0, MPI_COMM_WORLD,
                 &status);
    MPI_Get_count(&status, type, &count);
    MPI_Get_elements(&status, spaced, &elements);
    EXPECT(count == N / 2 && elements == N / 2);
    expect_out(expected, N / 2);
    MPI_Type_free(&spaced);
}

/* Each rank accumulates into the next, which is on its host or another. */
static void accumulate(MPI_Op op)
{
    int next = (me + 1) % ranks;
    uint16_t *target, fetched;
    MPI_Win window;
    MPI_Datatype spaced = every_other();
    MPI_Win_allocate(sizeof right, 2, MPI_INFO_NULL, MPI_COMM_WORLD, &target, &window);
    memcpy(target, right, sizeof right);
    MPI_Win_fence(0, window);
    MPI_Get_accumulate(left, N, type, out, N, type, next, 0, N, type, op, window);
    MPI_Win_fence(0, window);
    expect_out(right, N);
    EXPECT(memcmp(target, expected, sizeof expected) == 0);

    memcpy(target, right, sizeof right);
    MPI_Win_fence(0, window);
    MPI_Accumulate(left, 1, spaced, next, 0, 1, spaced, op, window);
    MPI_Fetch_and_op(&left[1], &fetched, type, next, 1, op, window);
    MPI_Win_fence(0, window);
    for (int i = 0; i < N; i++)
        EXPECT(target[i] == (i % 2 == 0 || i == 1 ? expected : right)[i]);
    EXPECT(fetched == right[1]);
    MPI_Win_free(&window);
    MPI_Type_free(&spaced);
}

static void reduce_two_ranks(MPI_Op op, MPI_Comm pair, form how)
{
    int second = rank_in(pair);
    const uint16_t *input = second ? right : left;
    allreduce_as(how, input, out, N, type, op, pair);
    expect_out(expected, N);
    CALL_IN_ANY_FORM(how, Reduce, Ireduce, input, out, N, type, op, 0, pair);
    expect_out(expected, second ? 0 : N);
    CALL_IN_ANY_FORM(how, Reduce_scatter_block, Ireduce_scatter_block, input, out, N / 2, type, op,
                     pair);
    expect_out(expected + second * N / 2, N / 2);
    CALL_IN_ANY_FORM(how, Scan, Iscan, input, out, N, type, op, pair);
    expect_out(second ? expected : left, N);
}

/* One operation on two operands has one right answer, for every value. */
static void every_value(void)
{
    static const int partners[FORM_COUNT] = {3, 17, 21, HALF_PARTNERS};
    MPI_Comm pairs[2];
    MPI_Comm_split(MPI_COMM_WORLD, me / 2, me, &pairs[0]);
    MPI_Comm_split(MPI_COMM_WORLD, me % 2, me, &pairs[1]);
    for (half_op op = 0; op < HALF_OP_COUNT; op++) {
        for (form how = 0; how < FORM_COUNT; how++) {
            for (int i = 0; i < N; i++) {
                left[i] = (uint16_t)i;
                right[i] = out[i] = half_partner(format, left[i], partners[how]);
                expected[i] = half_model(format, op, left[i], right[i]);
            }
            MPI_Reduce_local(left, out, N, type, ops[op]);
            expect_out(expected, N);
            if (how == PERSISTENT)
                accumulate(ops[op]);
            reduce_two_ranks(ops[op], pairs[0], how);
            reduce_two_ranks(ops[op], pairs[1], how);
        }
    }
    MPI_Comm_free(&pairs[0]);
    MPI_Comm_free(&pairs[1]);
}

/* Small whole numbers, whose results are exact in any order. */
static uint16_t whole_input(int rank, int index)
{
    static const double values[] = {-3, -2, -1, 1, 2, 3};
    return nearest_half(format, values[scramble((uint64_t)index * ranks + rank) % 6]);
}

static void expect_ranks(half_op op, int first, int end, int offset, int count)
{
    for (int i = 0; i < count; i++) {
        expected[i] = whole_input(first, offset + i);
        for (int rank = first + 1; rank < end; rank++)
            expected[i] = half_model(format, op, expected[i], whole_input(rank, offset + i));
    }
    expect_out(expected, count);
}

static void all_ranks(void)
{
    enum { SHARE = 501, COUNT = 4 * SHARE };
    MPI_Comm group, between;
    int other = me < 2 ? 2 : 0;
    MPI_Comm_split(MPI_COMM_WORLD, other, me, &group);
    MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, other, 0, &between);
    for (int i = 0; i < COUNT; i++)
        mine[i] = whole_input(me, i);
    for (half_op op = 0; op < HALF_OP_COUNT; op++) {
        MPI_Allreduce(mine, out, COUNT, type, ops[op], MPI_COMM_WORLD);
        expect_ranks(op, 0, ranks, 0, COUNT);
        MPI_Reduce(mine, out, COUNT, type, ops[op], 1, MPI_COMM_WORLD);
        expect_ranks(op, 0, ranks, 0, me == 1 ? COUNT : 0);
        MPI_Reduce_scatter(mine, out, (int[]){SHARE, SHARE, SHARE, SHARE}, type, ops[op],
                           MPI_COMM_WORLD);
        expect_ranks(op, 0, ranks, me * SHARE, SHARE);
        MPI_Scan(mine, out, COUNT, type, ops[op], MPI_COMM_WORLD);
        expect_ranks(op, 0, me + 1, 0, COUNT);
        MPI_Exscan(mine, out, COUNT, type, ops[op], MPI_COMM_WORLD);
        expect_ranks(op, 0, me, 0, me > 0 ? COUNT : 0);
        MPI_Allreduce(mine, out, COUNT, type, ops[op], between);
        expect_ranks(op, other, other + 2, 0, COUNT);
    }
    MPI_Comm_free(&between);
    MPI_Comm_free(&group);
}

static void one_sum(void)
{
    mine[0] = whole_input(me, 0);
    MPI_Allreduce(mine, out, 1, type, MPI_SUM, MPI_COMM_WORLD);
    expect_ranks(HALF_SUM, 0, ranks, 0, 1);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    me = rank_in(MPI_COMM_WORLD);
    ranks = size_of(MPI_COMM_WORLD);
    EXPECT(ranks == 4);
    for (int is_brain = 0; is_brain < 2; is_brain++) {
        type = is_brain ? MPIX_BFLOAT16 : MPIX_C_FLOAT16;
        format = is_brain ? BFLOAT16 : FLOAT16;
        RUN_CASE(description);
        RUN_CASE(refusals);
        RUN_CASE(packing);
        RUN_CASE(messages);
        RUN_CASE(every_value);
        RUN_CASE(all_ranks);
        RUN_CASE(one_sum);
    }
    return say_done();
}
