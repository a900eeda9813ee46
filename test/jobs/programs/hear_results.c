/* Every operation and type that HEAR serves, in every form of the call, against a serial reference.
 * Rank 0 prints how many calls HEAR should have served, for comparing with the report. */
#include <float.h>
#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum form { BLOCKING, IN_PLACE, NONBLOCKING, PERSISTENT, FORMS };
enum { GUARD = 0xa5 };

struct job {
    MPI_Datatype type;
    MPI_Op op;
    int real_size; /* of a float type's parts; 0 for integers */
    int count;
    enum form form;
};

static int rank, ranks;
static long calls;

static void require(bool holds, const struct job *job, const char *what)
{
    if (holds)
        return;
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Type_get_name(job->type, name, &length);
    fprintf(stderr, "rank %d: %s: %s, op %#x, count %d, form %d\n", rank, what, name,
            (unsigned)job->op, job->count, job->form);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static size_t bytes_of(const struct job *job)
{
    int size;
    MPI_Type_size(job->type, &size);
    return (size_t)size * (size_t)job->count;
}

static bool is_logical(MPI_Op op)
{
    return op == MPI_LAND || op == MPI_LOR || op == MPI_LXOR;
}

static void fill_integers(const struct job *job, unsigned short *state, uint8_t *out)
{
    size_t bytes = bytes_of(job), size = job->count ? bytes / (size_t)job->count : 1;
    bool is_boolean = job->type == MPI_C_BOOL || job->type == MPI_CXX_BOOL;
    for (size_t i = 0; i < bytes; i += size) {
        uint64_t word = (uint64_t)jrand48(state) * 0x9e3779b97f4a7c15;
        bool is_rare = word >> 60 == 0;
        if (is_logical(job->op) && is_rare == (job->op == MPI_LAND))
            word = 0;
        else if (is_boolean)
            word = 0x0101010101010101;
        memcpy(out + i, &word, size);
    }
}

/* Neighbours differ by most of the format's range, and a few elements are special. */
static void fill_reals(const struct job *job, unsigned short *state, int who, uint8_t *out)
{
    const double special[] = {-0.0, INFINITY, who == 1 ? NAN : 1, who ? 1 : -INFINITY, 0};
    double far = job->op == MPI_PROD ? 1 : job->real_size == 4 ? 1e30 : 1e290;
    for (size_t i = 0; i < bytes_of(job) / (size_t)job->real_size; i++) {
        double value = (erand48(state) + 0.5) * (i % 2 ? far : 1 / far);
        value = i % 101 - 7 < LENGTH(special) ? special[i % 101 - 7] : value;
        value = i % 3 == 0 && who % 2 ? -value : value;
        if (job->real_size == 4)
            memcpy(out + 4 * i, &(float){(float)value}, 4);
        else
            memcpy(out + 8 * i, &value, 8);
    }
}

static void fill(const struct job *job, int who, uint8_t *out)
{
    unsigned short state[3] = {(unsigned short)calls, (unsigned short)who, (unsigned short)who};
    if (job->real_size)
        fill_reals(job, state, who, out);
    else
        fill_integers(job, state, out);
}

static double real_at(const struct job *job, const uint8_t *array, size_t i)
{
    union {
        float narrow;
        double wide;
    } value = {.wide = 0};
    memcpy(&value, array + i * (size_t)job->real_size, (size_t)job->real_size);
    return job->real_size == 4 ? value.narrow : value.wide;
}

static void check_reals(const struct job *job, const uint8_t *inputs, const uint8_t *result)
{
    size_t parts = bytes_of(job) / (size_t)job->real_size;
    double epsilon = job->real_size == 4 ? FLT_EPSILON : DBL_EPSILON;
    for (size_t i = 0; i < parts; i++) {
        long double expected = real_at(job, inputs, i), magnitudes = fabsl(expected);
        for (size_t who = 1; who < (size_t)ranks; who++) {
            double value = real_at(job, inputs, who * parts + i);
            expected = job->op == MPI_SUM ? expected + value : expected * value;
            magnitudes += fabs(value);
        }
        double got = real_at(job, result, i);
        long double bound = ranks * epsilon * (job->op == MPI_SUM ? magnitudes : fabsl(expected));
        if (isnan(expected))
            require(isnan(got), job, "not a NaN");
        else if (isinf(expected) || expected == 0)
            require(got == expected && !signbit(got) == !signbit(expected), job, "wrong special");
        else
            require(fabsl(got - expected) <= bound, job, "too large an error");
    }
}

/* Rank 0 checks against the reference, and the others that they have its bits. */
static void check_result(const struct job *job, const uint8_t *result)
{
    size_t bytes = bytes_of(job);
    uint8_t *inputs = calloc((size_t)ranks, bytes + 1);
    require(inputs, job, "no memory");
    for (int who = 0; rank == 0 && who < ranks; who++) {
        fill(job, who, inputs + (size_t)who * bytes);
        if (who && !job->real_size)
            MPI_Reduce_local(inputs + (size_t)who * bytes, inputs, job->count, job->type, job->op);
    }
    if (rank == 0 && job->real_size) {
        check_reals(job, inputs, result);
        memcpy(inputs, result, bytes);
    }
    MPI_Bcast(inputs, (int)bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
    require(memcmp(inputs, result, bytes) == 0, job, "wrong bits");
    require(result[-1] == GUARD && result[bytes] == GUARD, job, "wrote outside the buffer");
    free(inputs);
    calls++;
}

static void call(const struct job *job, uint8_t *in, uint8_t *out)
{
    MPI_Request request;
    fill(job, rank, job->form == IN_PLACE ? out : in);
    if (job->form == NONBLOCKING) {
        MPI_Iallreduce(in, out, job->count, job->type, job->op, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (job->form == PERSISTENT) {
        MPI_Allreduce_init(in, out, job->count, job->type, job->op, MPI_COMM_WORLD, MPI_INFO_NULL,
                           &request);
        for (int start = 0; start < 2; start++) {
            fill(job, rank, in);
            MPI_Start(&request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            check_result(job, out);
        }
        MPI_Request_free(&request);
        return;
    } else {
        MPI_Allreduce(job->form == IN_PLACE ? MPI_IN_PLACE : in, out, job->count, job->type,
                      job->op, MPI_COMM_WORLD);
    }
    check_result(job, out);
}

static void run(struct job job)
{
    size_t bytes = bytes_of(&job), shift = 1 + (size_t)(calls + rank) % 16;
    uint8_t *in = malloc(bytes + 32), *out = malloc(bytes + 32);
    require(in && out, &job, "no memory");
    memset(out, GUARD, bytes + 32);
    call(&job, in + 17 - shift, out + shift);
    free(in);
    free(out);
}

/* Small counts in every form, and one of several pieces in a form that changes from case to case.
 */
static void run_all(MPI_Datatype type, MPI_Op op, int real_size, bool goes_large)
{
    static int turn;
    const int counts[] = {1, 3, 130, 4099};
    for (enum form form = 0; form < FORMS; form++)
        run((struct job){type, op, real_size, counts[(form + (size_t)turn) % LENGTH(counts)],
                         form});
    if (goes_large)
        run((struct job){type, op, real_size, 300007, (enum form)(turn % FORMS)});
    turn++;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR};
    const MPI_Datatype integers[] = {MPI_INT,           MPI_UINT8_T,        MPI_SIGNED_CHAR,
                                     MPI_UNSIGNED_CHAR, MPI_SHORT,          MPI_UNSIGNED,
                                     MPI_UNSIGNED_LONG, MPI_UNSIGNED_SHORT, MPI_LONG,
                                     MPI_INT8_T,        MPI_LONG_LONG,      MPI_UNSIGNED_LONG_LONG,
                                     MPI_INT16_T,       MPI_INT32_T,        MPI_INT64_T,
                                     MPI_UINT16_T,      MPI_UINT32_T,       MPI_UINT64_T};
    const MPI_Datatype arithmetic_only[] = {MPI_INTEGER,  MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4,
                                            MPI_INTEGER8, MPI_AINT,     MPI_OFFSET,   MPI_COUNT};
    const MPI_Datatype logicals[] = {MPI_LOGICAL, MPI_C_BOOL, MPI_CXX_BOOL};
    for (size_t o = 0; o < LENGTH(ops); o++) {
        for (size_t t = 0; t < LENGTH(integers); t++)
            run_all(integers[t], ops[o], 0, t < 2);
        for (size_t t = 0; !is_logical(ops[o]) && t < LENGTH(arithmetic_only); t++)
            run_all(arithmetic_only[t], ops[o], 0, false);
        for (size_t t = 0; is_logical(ops[o]) && t < LENGTH(logicals); t++)
            run_all(logicals[t], ops[o], 0, false);
    }
    run_all(MPI_BYTE, MPI_BXOR, 0, false);

    const MPI_Datatype reals[][2] = {
        {MPI_FLOAT, MPI_DOUBLE}, {MPI_REAL, MPI_DOUBLE_PRECISION}, {MPI_REAL4, MPI_REAL8}};
    const MPI_Datatype complexes[][2] = {{MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX},
                                         {MPI_COMPLEX, MPI_DOUBLE_COMPLEX},
                                         {MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX16}};
    for (size_t t = 0; t < LENGTH(reals); t++)
        for (int wide = 0; wide < 2; wide++) {
            run_all(reals[t][wide], MPI_SUM, 4 << wide, t < 2);
            run_all(reals[t][wide], MPI_PROD, 4 << wide, t == 0);
            run_all(complexes[t][wide], MPI_SUM, 4 << wide, t == 0);
        }

    if (rank == 0)
        printf("calls %ld\n", calls);
    MPI_Finalize();
    return 0;
}
