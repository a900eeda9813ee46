/* Every type and operation of EMPICH_Allreduce, against each rank's own plain reduction of data
 * that all can work out: federation_results ROSTER IDENTITY. */
#include <empich.h>
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "../../support/check.h"

#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define BOUND 1000.0

enum { MOST_BYTES = 1 << 21, PERIOD = 251, QUEUED = 6 };
typedef enum { SIGNED, UNSIGNED, LOGICAL, REAL } kind;

typedef struct {
    MPI_Datatype handle;
    kind kind;
    size_t size, parts;
} value_type;

static const value_type types[] = {
    {MPI_INT, SIGNED, 4, 1},
    {MPI_FLOAT, REAL, 4, 1},
    {MPI_DOUBLE, REAL, 8, 1},
    {MPI_INT8_T, SIGNED, 1, 1},
    {MPI_BYTE, UNSIGNED, 1, 1},
    {MPI_UNSIGNED_SHORT, UNSIGNED, 2, 1},
    {MPI_LONG, SIGNED, 8, 1},
    {MPI_UINT64_T, UNSIGNED, 8, 1},
    {MPI_C_BOOL, LOGICAL, 1, 1},
    {MPI_C_FLOAT_COMPLEX, REAL, 4, 2},
    {MPI_C_DOUBLE_COMPLEX, REAL, 8, 2},
};
static const MPI_Op ops[] = {MPI_SUM, MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR, MPI_MIN, MPI_MAX};

static EMPICH_Federation federation;
static int parties, all_ranks, own_place, calls;

static bool is_logical(MPI_Op op)
{
    return op == MPI_LAND || op == MPI_LOR || op == MPI_LXOR;
}

static bool is_served(const value_type *type, MPI_Op op)
{
    if (type->kind == REAL)
        return op == MPI_SUM || (type->parts == 1 && (op == MPI_MIN || op == MPI_MAX));
    return type->kind != LOGICAL || is_logical(op);
}

static uint64_t scramble(int place, size_t index)
{
    uint64_t bits = ((uint64_t)place * PERIOD + index + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9;
    return bits ^ bits >> 32;
}

/* Integers fill their range, so sums wrap. For logic, some elements have all ranks alike. */
static uint64_t integer_at(const value_type *type, MPI_Op op, int place, size_t index)
{
    uint64_t bits = scramble(place, index), unused = 64 - 8 * type->size;
    if (is_logical(op) && !(scramble(index % 3 ? place : 0, index) >> 63))
        return 0;
    if (type->kind == LOGICAL)
        return 1;
    return type->kind == SIGNED ? (uint64_t)((int64_t)(bits << unused) >> unused)
                                : bits << unused >> unused;
}

/* The first two elements have every rank at the bound. */
static double real_at(const value_type *type, int place, size_t index)
{
    double value = ldexp((double)(int64_t)scramble(place, index), -63 - (int)(index % 40)) * BOUND;
    value = index < 2 ? (index ? -BOUND : BOUND) : value;
    return type->size == 4 ? (float)value : value;
}

static uint64_t combine(const value_type *type, MPI_Op op, uint64_t a, uint64_t b)
{
    bool is_less = type->kind == SIGNED ? (int64_t)a < (int64_t)b : a < b;
    if (op == MPI_MIN || op == MPI_MAX)
        return is_less == (op == MPI_MIN) ? a : b;
    if (op == MPI_SUM || op == MPI_BXOR)
        return op == MPI_SUM ? a + b : a ^ b;
    return op == MPI_LAND ? a && b : op == MPI_LOR ? a || b : !a != !b;
}

static void fill(char *values, const value_type *type, MPI_Op op, size_t count)
{
    for (size_t i = 0; i < count && i < PERIOD; i++) {
        double real = real_at(type, own_place, i);
        memcpy(values + i * type->size,
               type->kind != REAL ? (void *)&(uint64_t){integer_at(type, op, own_place, i)}
               : type->size == 4  ? (void *)&(float){(float)real}
                                  : (void *)&real,
               type->size);
    }
    for (size_t i = PERIOD; i < count; i += PERIOD)
        memcpy(values + i * type->size, values,
               (count - i < PERIOD ? count - i : PERIOD) * type->size);
}

/* The error that docs/parties.md states. */
static void check_real(const char *result, const value_type *type, MPI_Op op, size_t index)
{
    float single;
    double found, magnitudes = 0;
    memcpy(type->size == 4 ? (void *)&single : &found, result, type->size);
    found = type->size == 4 ? single : found;
    long double exact = op == MPI_SUM ? 0 : real_at(type, 0, index % PERIOD);
    for (int place = 0; place < all_ranks; place++) {
        double value = real_at(type, place, index % PERIOD);
        exact = op == MPI_SUM ? exact + value : (op == MPI_MIN ? fminl : fmaxl)(exact, value);
        magnitudes += fabs(value);
    }
    double half_epsilon = (type->size == 4 ? FLT_EPSILON : DBL_EPSILON) / 2;
    double allowed = ldexp(BOUND * parties * all_ranks, type->size == 4 ? -30 : -62) +
                     half_epsilon * (fabs(found) + (all_ranks - parties) * magnitudes);
    CHECK(fabsl(found - exact) <= (op == MPI_SUM ? allowed : 0));
}

static void check(const char *result, const value_type *type, MPI_Op op, size_t count)
{
    /* A party's own ranks may add the reals of different periods in different orders. */
    size_t checked = type->kind == REAL && all_ranks > parties ? count : PERIOD;
    for (size_t i = 0; i < count && i < checked; i += i < PERIOD ? 1 : 97) {
        if (type->kind == REAL) {
            check_real(result + i * type->size, type, op, i);
            continue;
        }
        uint64_t expected = integer_at(type, op, 0, i);
        for (int place = 1; place < all_ranks; place++)
            expected = combine(type, op, expected, integer_at(type, op, place, i));
        CHECK(memcmp(result + i * type->size, &expected, type->size) == 0);
    }
    CHECK(count <= checked ||
          memcmp(result, result + PERIOD * type->size, (count - PERIOD) * type->size) == 0);
}

/* In place or not, blocking or not, and aligned or not, in turn. */
static void try(const value_type *type, MPI_Op op, size_t bytes)
{
    static _Alignas(64) char own_room[MOST_BYTES + 16], result_room[MOST_BYTES + 32];
    size_t count = bytes / type->size / type->parts, values = count * type->parts;
    bool is_in_place = calls % 2, is_blocking = calls % 3;
    char *own = own_room + calls % 5 / 4 * type->size,
         *result = result_room + calls % 7 / 6 * type->size;
    calls++;
    memset(result, 0x55, values * type->size + 1);
    fill(is_in_place ? result : own, type, op, values);
    const void *sent = is_in_place ? MPI_IN_PLACE : own;
    MPI_Request request;
    fesetround(calls % 11 || all_ranks > parties ? FE_TONEAREST : FE_UPWARD);
    if (is_blocking) {
        EMPICH_Allreduce(sent, result, (MPI_Count)count, type->handle, op, federation);
    } else {
        EMPICH_Iallreduce(sent, result, (MPI_Count)count, type->handle, op, federation, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    fesetround(FE_TONEAREST);
    check(result, type, op, values);
    CHECK(result[values * type->size] == 0x55);
}

/* Several requests at once, completed in each of MPI's ways, and with a blocking call behind. */
static void queue_requests(int way)
{
    enum { COUNT = 40000 };
    static char results[QUEUED][COUNT * sizeof(int)];
    MPI_Request requests[QUEUED];
    MPI_Status statuses[QUEUED];
    for (int i = 0; i < QUEUED; i++) {
        fill(results[i], types, MPI_SUM, COUNT >> 3 * i);
        EMPICH_Iallreduce(MPI_IN_PLACE, results[i], COUNT >> 3 * i, MPI_INT, MPI_SUM, federation,
                          &requests[i]);
    }
    int flag = 0, index = 0;
    for (int i = QUEUED - 1; way == 0 && i >= 0; i--)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    while (way == 1 && !flag)
        MPI_Testall(QUEUED, requests, &flag, statuses);
    while (way == 2 && index != MPI_UNDEFINED)
        MPI_Waitany(QUEUED, requests, &index, MPI_STATUS_IGNORE);
    if (way == 3)
        EMPICH_Allreduce(NULL, NULL, 0, MPI_INT, MPI_SUM, federation);
    MPI_Waitall(QUEUED, requests, statuses);
    for (int i = 0; i < QUEUED; i++)
        check(results[i], types, MPI_SUM, COUNT >> 3 * i);
}

int main(int argc, char **argv)
{
    int party = 0, rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    EMPICH_Federation_join(MPI_COMM_WORLD, argv[1], argv[2], MPI_INFO_NULL, &federation);
    EMPICH_Federation_set_bound(federation, BOUND);
    EMPICH_Federation_party(federation, &party, &parties);
    EMPICH_Federation_ranks(federation, MPI_ANY_SOURCE, &all_ranks);
    own_place = rank;
    for (int earlier = 0, ranks = 0; earlier < party; earlier++, own_place += ranks)
        EMPICH_Federation_ranks(federation, earlier, &ranks);

    /* Around the end of short vectors, with empty pieces, and on several lanes. */
    size_t longest_short = 16384 / (size_t)(parties - 1);
    const size_t sizes[] = {0, 16, longest_short, longest_short + 16, 200048};
    for (size_t t = 0; t < LENGTH(types); t++)
        for (size_t o = 0; o < LENGTH(ops); o++)
            for (size_t s = 0; s < LENGTH(sizes) && is_served(&types[t], ops[o]); s++)
                if (s == 1 || t < 3 || (o < 5 && (s + o + t) % 2))
                    try(&types[t], ops[o], sizes[s]);
    for (size_t t = 0; t < 3; t++)
        try(&types[t], MPI_SUM, MOST_BYTES - 8);
    for (int way = 0; way < 5; way++)
        queue_requests(way);

    char name[EMPICH_MAX_PARTY_NAME];
    EMPICH_Federation_name(federation, party, name);
    EMPICH_Federation_leave(&federation);
    if (rank == 0)
        printf("%s: party %d of %d, %d ranks in all\n", name, party, parties, all_ranks);
    MPI_Finalize();
    return 0;
}
