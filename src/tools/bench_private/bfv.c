/* The workloads of Al Badawi et al.: sums and products of two vectors of ciphertexts. A size is the
 * bytes of one vector, rounded up to whole ciphertexts. */
#include <stdlib.h>
#include <string.h>

#include "private/bfv/calls/session.h"
#include "tools/bench/point.h"

#define PLAIN_BITS 20
#define LARGEST_VALUE 500 /* whose square is below half the plain modulus */
#define PAPER_DEGREE 32768

typedef struct {
    EMPICH_Bfv bfv;
    EMPICH_Bfv_vector operands[2], result;
    int64_t *values; /* on rank 0 */
    MPI_Count count;
    bool multiplies;
} workload;

static int64_t value_of(int operand, MPI_Count index)
{
    return (index + operand) % EM_PERIOD * (operand + 1) % (2 * LARGEST_VALUE) - LARGEST_VALUE;
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (memory)
        return memory;
    MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_NO_MEM);
    abort();
}

/* The case's name says what it is. */
static void make_context(workload *work, const em_point *point)
{
    static const int paper_primes[] = {60, 60, 60, 60, 60, 60, 60, 60, 60, 60};
    const char *name = point->kind->name;
    int degree = (int)strtol(strrchr(name, '-') + 1, NULL, 10);
    int primes = degree == PAPER_DEGREE ? sizeof paper_primes / sizeof *paper_primes : 0;
    work->multiplies = strstr(name, "multiply");

    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, "layout", strstr(name, "split") ? "split" : "whole");
    EMPICH_Bfv_init_custom(point->comm, degree, primes, paper_primes, 0, PLAIN_BITS, info,
                           &work->bfv);
    MPI_Info_free(&info);
    EMPICH_Bfv_keygen(work->bfv);
}

static void prepare(em_point *point)
{
    workload *work = point->state = allocate(1, sizeof *work);
    make_context(work, point);
    size_t each = em_bfv_ciphertext_words(work->bfv->parameters) * sizeof(uint64_t);
    size_t ciphertexts = point->bytes ? (point->bytes + each - 1) / each : 1;
    point->bytes = ciphertexts * each;
    em_point_set_element(point, EM_INT64, 1);
    em_point_allocate(point, 0, 0);

    work->count = (MPI_Count)ciphertexts * (MPI_Count)work->bfv->parameters->degree;
    if (point->rank == 0)
        work->values = allocate((size_t)work->count, sizeof *work->values);
    for (int operand = 0; operand < 2; operand++) {
        for (MPI_Count i = 0; work->values && i < work->count; i++)
            work->values[i] = value_of(operand, i);
        EMPICH_Bfv_encrypt(work->bfv, work->values, work->count, &work->operands[operand]);
    }
}

static void run(em_point *point, long iterations)
{
    workload *work = point->state;
    for (long i = 0; i < iterations; i++) {
        EMPICH_Bfv_free(&work->result);
        (work->multiplies ? EMPICH_Bfv_multiply : EMPICH_Bfv_add)(work->operands[0],
                                                                  work->operands[1], &work->result);
    }
}

static bool check(em_point *point)
{
    workload *work = point->state;
    EMPICH_Bfv_decrypt(work->result, work->values, work->count);
    for (MPI_Count i = 0; work->values && i < work->count; i++) {
        int64_t a = value_of(0, i), b = value_of(1, i);
        if (work->values[i] != (work->multiplies ? a * b : a + b))
            return false;
    }
    return true;
}

static void release(em_point *point)
{
    workload *work = point->state;
    EMPICH_Bfv_free(&work->operands[0]);
    EMPICH_Bfv_free(&work->operands[1]);
    EMPICH_Bfv_free(&work->result);
    EMPICH_Bfv_finalize(&work->bfv);
    free(work->values);
    free(work);
}

#define CASE(name, summary)                                                                        \
    {                                                                                              \
        name, summary, EM_PARTNERS_ALL, .only_by_name = true, .prepare = prepare, .run = run,      \
                                        .check = check, .release = release                         \
    }

const em_case em_cases_bfv[] = {
    CASE("bfv-add-8192", "add two vectors of ciphertexts; degree 8192, 218 bits"),
    CASE("bfv-add-16384", "the same at degree 16384, 438 bits"),
    CASE("bfv-add-32768", "the same at degree 32768, 600 bits"),
    CASE("bfv-multiply-8192", "multiply and relinearise them, with whole ciphertexts"),
    CASE("bfv-multiply-16384", "the same at degree 16384"),
    CASE("bfv-multiply-32768", "the same at degree 32768"),
    CASE("bfv-multiply-split-8192", "multiply with each ciphertext split among the ranks"),
    CASE("bfv-multiply-split-16384", "the same at degree 16384"),
    CASE("bfv-multiply-split-32768", "the same at degree 32768"),
    {0},
};
