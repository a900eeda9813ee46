/* Usage: allreduce_property SEED TRIALS MOST_BYTES
 * Draws a communicator, an algorithm, a call, a type, an operation and a count, and compares the
 * result with MPI_Reduce_local applied in rank order. Holes and neighbours must be left alone. */
#include "algorithms.h"

#define GUARD 64
#define UNTOUCHED 0xa5

typedef enum { INTEGER, BYTE, LOGICAL, REAL, COMPLEX, PAIR, MATRIX } family;

typedef struct {
    MPI_Datatype type;
    family family;
    MPI_Datatype value; /* of a pair or a complex number */
} subject;

static uint64_t state;

static int draw(int bound)
{
    return (int)(scramble(state++) % (uint64_t)bound);
}

/* Applies to any type that is made of unsigned 2 x 2 matrices. */
static void each_matrix(void *in, void *inout, int count, MPI_Datatype type, bool multiply)
{
    int size, at = 0;
    MPI_Type_size(type, &size);
    size *= count;
    unsigned *a = malloc((size_t)size * 2), *b = a + size / 4;
    MPI_Pack(in, count, type, a, 2 * size, &at, MPI_COMM_SELF);
    MPI_Pack(inout, count, type, a, 2 * size, &at, MPI_COMM_SELF);
    for (int m = 0; m < size / 4; m += 4) {
        unsigned result[4];
        for (int i = 0; i < 4; i++) {
            result[i] =
                multiply ? a[m + (i & 2)] * b[m + (i & 1)] + a[m + (i & 2) + 1] * b[m + (i & 1) + 2]
                         : a[m + i] + b[m + i];
        }
        memcpy(b + m, result, sizeof result);
    }
    at = 0;
    MPI_Unpack(b, size, &at, inout, count, type, MPI_COMM_SELF);
    free(a);
}

static void multiply(void *in, void *inout, int *count, MPI_Datatype *type)
{
    each_matrix(in, inout, *count, *type, true);
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    each_matrix(in, inout, *count, *type, false);
}

static MPI_Op user_ops[2];
static MPI_Datatype matrices[4];

static void make_matrices(void)
{
    MPI_Op_create(multiply, false, &user_ops[0]);
    MPI_Op_create(add, true, &user_ops[1]);
    MPI_Type_contiguous(4, MPI_UNSIGNED, &matrices[0]);
    MPI_Type_vector(4, 1, 3, MPI_UNSIGNED, &matrices[1]);
    MPI_Type_contiguous(300, matrices[0], &matrices[2]);
    MPI_Datatype shifted;
    MPI_Type_create_hindexed(2, (int[]){3, 1}, (MPI_Aint[]){8, 28}, MPI_UNSIGNED, &shifted);
    MPI_Type_create_resized(shifted, 0, 40, &matrices[3]);
    MPI_Type_free(&shifted);
    for (int i = 0; i < COUNT_OF(matrices); i++)
        MPI_Type_commit(&matrices[i]);
}

static subject draw_subject(void)
{
    static const MPI_Datatype integers[] = {
        MPI_SIGNED_CHAR, MPI_UNSIGNED_CHAR, MPI_SHORT,    MPI_UNSIGNED_SHORT,
        MPI_INT,         MPI_UNSIGNED,      MPI_LONG,     MPI_UNSIGNED_LONG,
        MPI_LONG_LONG,   MPI_INT8_T,        MPI_INT16_T,  MPI_UNSIGNED_LONG_LONG,
        MPI_INT32_T,     MPI_INT64_T,       MPI_UINT8_T,  MPI_UINT16_T,
        MPI_UINT32_T,    MPI_UINT64_T,      MPI_AINT,     MPI_OFFSET,
        MPI_COUNT,       MPI_INTEGER,       MPI_INTEGER1, MPI_INTEGER2,
        MPI_INTEGER4,    MPI_INTEGER8,      MPI_CHAR};
    static const subject others[] = {
        {MPI_BYTE, BYTE, 0},
        {MPI_C_BOOL, LOGICAL, 0},
        {MPI_LOGICAL, LOGICAL, 0},
        {MPI_FLOAT, REAL, MPI_FLOAT},
        {MPI_DOUBLE, REAL, MPI_DOUBLE},
        {MPI_LONG_DOUBLE, REAL, MPI_LONG_DOUBLE},
        {MPI_REAL, REAL, MPI_FLOAT},
        {MPI_REAL4, REAL, MPI_FLOAT},
        {MPI_REAL8, REAL, MPI_DOUBLE},
        {MPI_DOUBLE_PRECISION, REAL, MPI_DOUBLE},
        {MPI_C_FLOAT_COMPLEX, COMPLEX, MPI_FLOAT},
        {MPI_C_DOUBLE_COMPLEX, COMPLEX, MPI_DOUBLE},
        {MPI_C_LONG_DOUBLE_COMPLEX, COMPLEX, MPI_LONG_DOUBLE},
        {MPI_COMPLEX, COMPLEX, MPI_FLOAT},
        {MPI_DOUBLE_COMPLEX, COMPLEX, MPI_DOUBLE},
        {MPI_SHORT_INT, PAIR, MPI_SHORT},
        {MPI_2INT, PAIR, MPI_INT},
        {MPI_2INTEGER, PAIR, MPI_INT},
        {MPI_LONG_INT, PAIR, MPI_LONG},
        {MPI_FLOAT_INT, PAIR, MPI_FLOAT},
        {MPI_DOUBLE_INT, PAIR, MPI_DOUBLE},
        {MPI_LONG_DOUBLE_INT, PAIR, MPI_LONG_DOUBLE},
    };
    int choice = draw(5);
    if (choice == 0)
        return (subject){matrices[draw(COUNT_OF(matrices))], MATRIX, 0};
    if (choice <= 2)
        return (subject){integers[draw(COUNT_OF(integers))], INTEGER, 0};
    return others[draw(COUNT_OF(others))];
}

static MPI_Op draw_op(family of)
{
    static const MPI_Op ops[] = {MPI_SUM,  MPI_PROD, MPI_MAX, MPI_MIN,  MPI_BAND,   MPI_BOR,
                                 MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR, MPI_MAXLOC, MPI_MINLOC};
    static const int first_and_count[][2] = {
        [INTEGER] = {0, 10}, [BYTE] = {4, 3},    [LOGICAL] = {7, 3},
        [REAL] = {0, 4},     [COMPLEX] = {0, 2}, [PAIR] = {10, 2}};
    return of == MATRIX ? user_ops[draw(2)]
                        : ops[first_and_count[of][0] + draw(first_and_count[of][1])];
}

/* Returns the bytes written. */
static size_t put(char *at, MPI_Datatype type, int value)
{
    int size;
    MPI_Type_size(type, &size);
    union {
        float f;
        double d;
        long double l;
        int64_t i;
    } number;
    memset(&number, 0, sizeof number);
    if (type == MPI_FLOAT)
        number.f = (float)value;
    else if (type == MPI_DOUBLE)
        number.d = value;
    else if (type == MPI_LONG_DOUBLE)
        number.l = value;
    else
        number.i = value;
    memcpy(at, &number, (size_t)size);
    return (size_t)size;
}

/* Floating-point values are such that no order of operations rounds, or makes a signed zero. */
static void make_element(char *at, int size, subject it, MPI_Op op, uint64_t bits)
{
    int small = op == MPI_PROD ? (bits & 1 ? -1 : 1) * (bits & 14 ? 1 : 2) : (int)(bits % 199) - 99;
    if (it.family == LOGICAL) {
        put(at, it.type, (int)(bits >> 9 & 1));
    } else if (it.family == REAL) {
        put(at, it.value, small);
    } else if (it.family == COMPLEX) {
        put(at + put(at, it.value, op == MPI_PROD ? 1 + (int)(bits & 1) : small), it.value,
            op == MPI_PROD ? 0 : small / 2);
    } else if (it.family == PAIR) {
        put(at + put(at, it.value, (int)(bits % 3) - 1), MPI_INT, (int)(bits >> 8 & 1023));
    } else {
        for (int i = 0; i < size; i++)
            at[i] = (char)(bits % 5 == 0 && size <= 8 ? 0 : scramble(bits + (uint64_t)i));
    }
}

typedef struct {
    subject subject;
    MPI_Op op;
    int count, size;
    size_t span, misalignment;
    uint64_t seed;
} trial;

/* A buffer in the program's layout, with guards; holds `rank`'s input unless that is -1. */
static char *make_buffer(const trial *it, int rank)
{
    char *buffer = memset(malloc(it->span), UNTOUCHED, it->span);
    if (rank < 0)
        return buffer;
    char *packed = malloc((size_t)it->count * (size_t)it->size + 1);
    for (int i = 0; i < it->count; i++) {
        make_element(packed + (size_t)i * (size_t)it->size, it->size, it->subject, it->op,
                     scramble(it->seed + ((uint64_t)rank << 32) + (uint64_t)i));
    }
    int at = 0;
    MPI_Unpack(packed, it->count * it->size, &at, buffer + GUARD + it->misalignment, it->count,
               it->subject.type, MPI_COMM_SELF);
    free(packed);
    return buffer;
}

/* Six bytes of an x87 long double mean nothing, and a store may leave anything in them. */
static void clear_padding(const trial *it, char *buffer)
{
    if (it->subject.value != MPI_LONG_DOUBLE || __LDBL_MANT_DIG__ != 64)
        return;
    size_t stride = it->subject.family == PAIR ? 32 : 16;
    for (size_t at = GUARD; at + GUARD < it->span; at += stride)
        memset(buffer + at + 10, 0, 6);
}

static trial draw_trial(int most_bytes)
{
    trial it = {.subject = draw_subject(), .seed = scramble(state++)};
    it.op = draw_op(it.subject.family);
    MPI_Aint lb, extent;
    MPI_Type_get_extent(it.subject.type, &lb, &extent);
    MPI_Type_size(it.subject.type, &it.size);
    it.count = draw(2 + (most_bytes >> draw(14)) / it.size);
    it.span = 2 * GUARD + (size_t)extent * (size_t)it.count;
    it.misalignment = it.subject.family == INTEGER ? (size_t)(draw(4) * it.size) : 0;
    return it;
}

static void run_trial(MPI_Comm comm, int most_bytes)
{
    const char *algorithm = algorithms[draw(COUNT_OF(algorithms))];
    use_algorithm(algorithm);
    trial it = draw_trial(most_bytes);
    MPI_Datatype type = it.subject.type;
    size_t start = GUARD + it.misalignment;
    int me = rank_in(comm), how = draw(FORM_COUNT + 1), root = draw(1 << 20) % size_of(comm);
    bool is_reduce = how == FORM_COUNT, takes = !is_reduce || me == root;
    bool in_place = draw(3) == 0 && takes;

    char *input = make_buffer(&it, me), *result = make_buffer(&it, in_place ? me : -1);
    const void *from = in_place ? MPI_IN_PLACE : input + start;
    if (is_reduce)
        MPI_Reduce(from, takes ? result + start : NULL, it.count, type, it.op, root, comm);
    else
        allreduce_as((form)how, from, result + start, it.count, type, it.op, comm);

    char *expected = make_buffer(&it, takes ? size_of(comm) - 1 : -1);
    for (int rank = size_of(comm) - 2; takes && rank >= 0; rank--) {
        char *next = make_buffer(&it, rank);
        EXPECT(rank != me || memcmp(next, input, it.span) == 0);
        MPI_Reduce_local(next + start, expected + start, it.count, type, it.op);
        free(next);
    }
    clear_padding(&it, expected);
    clear_padding(&it, result);
    bool is_right = memcmp(result, expected, it.span) == 0;
    if (!is_right)
        fprintf(stderr, "%s, form %d, type %x, op %x, count %d, in place %d, %d ranks\n", algorithm,
                how, type, it.op, it.count, in_place, size_of(comm));
    EXPECT(is_right);
    free(input);
    free(result);
    free(expected);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    EXPECT(argc == 4);
    state = strtoull(argv[1], NULL, 10) << 32;
    make_matrices();
    uint64_t me = (uint64_t)rank_in(MPI_COMM_WORLD);
    for (long left = strtol(argv[2], NULL, 10); left > 0; left -= 25) {
        /* All ranks or two parts, in order or shuffled: uneven and interleaved layouts. */
        int parts = 1 + (draw(3) == 0), is_shuffled = draw(2);
        uint64_t lot = scramble(scramble(state++) + me);
        MPI_Comm comm;
        MPI_Comm_split(MPI_COMM_WORLD, (int)(lot % (uint64_t)parts),
                       is_shuffled ? (int)(lot >> 40) : 0, &comm);
        for (int i = 0; i < 25; i++)
            run_trial(comm, (int)strtol(argv[3], NULL, 10));
        MPI_Comm_free(&comm);
    }
    return say_done();
}
