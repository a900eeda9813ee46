/* Secret sharing among the first three hosts. A size is that of one operand in the clear, so 8
 * bytes are one number, 64 ANDs, or one instance of a circuit. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text_file.h"
#include "private/shares/circuits/bristol.h"
#include "tools/bench_private/parties.h"
#include "tools/cli.h"

#define CIRCUIT_VARIABLE "EMPICH_BENCH_CIRCUIT"

/* Fixed-point operands count sixteenths, so their products are exact. */
#define UNIT 0.0625

typedef struct state state;

typedef struct {
    MPI_Datatype type; /* MPI_BYTE for bits */
    int (*call)(EMPICH_Share a, EMPICH_Share b, EMPICH_Share *result);
    int64_t (*plain)(int64_t a, int64_t b);
} operation;

struct state {
    const operation *operation;
    size_t count, side;
    EMPICH_Circuit circuit;
    em_bristol file;
    EMPICH_Share inputs[EM_BRISTOL_MAX_VALUES], results[EM_BRISTOL_MAX_VALUES];
};

static _Noreturn void stop(const em_point *point, const char *what, const char *why)
{
    if (point->rank == 0)
        fprintf(stderr, "empich bench: %s: %s\n", what, why);
    MPI_Barrier(point->comm);
    MPI_Abort(point->comm, EM_EXIT_FAILED);
    abort();
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory) {
        fputs("empich bench: out of memory; choose smaller sizes\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, EM_EXIT_FAILED);
        abort();
    }
    return memory;
}

static int64_t known(int operand, size_t index)
{
    return (int64_t)(index % EM_PERIOD * (size_t)(37 + 54 * operand) % 199) - 99;
}

static state *start(em_point *point)
{
    state *s = point->state = allocate(1, sizeof *s);
    s->count = (point->bytes + 7) / 8;
    em_point_set_element(point, EM_INT64, 1);
    em_point_allocate(point, 0, 0);
    return s;
}

static void share_operands(em_point *point, state *s, const operation *chosen)
{
    EMPICH_Federation federation = em_bench_federation(point);
    union {
        int64_t integer;
        double real;
    } *values = allocate(s->count, sizeof *values);
    s->operation = chosen;
    for (int operand = 0; operand < 2; operand++) {
        for (size_t i = 0; i < s->count; i++) {
            values[i].integer = known(operand, i);
            if (chosen->type == MPI_DOUBLE)
                values[i].real = (double)known(operand, i) * UNIT;
        }
        EMPICH_Share *share = &s->inputs[operand];
        if (chosen->type == MPI_BYTE)
            EMPICH_Share_input_bits(values, (MPI_Count)s->count, 64, operand, federation, share);
        else
            EMPICH_Share_input(values, (MPI_Count)s->count, chosen->type, operand, federation,
                               share);
    }
    free(values);
}

static int64_t times(int64_t a, int64_t b)
{
    return a * b;
}

static int64_t both(int64_t a, int64_t b)
{
    return a & b;
}

static int64_t is_less(int64_t a, int64_t b)
{
    return a < b;
}

static const operation anding = {MPI_BYTE, EMPICH_Share_and, both};
static const operation multiplying = {MPI_INT64_T, EMPICH_Share_multiply, times};
static const operation multiplying_fixed = {MPI_DOUBLE, EMPICH_Share_multiply, times};
static const operation comparing = {MPI_INT64_T, EMPICH_Share_less, is_less};
static const operation comparing_fixed = {MPI_DOUBLE, EMPICH_Share_less, is_less};

static void prepare_and(em_point *point)
{
    share_operands(point, start(point), &anding);
}

static void prepare_multiply(em_point *point)
{
    share_operands(point, start(point), &multiplying);
}

static void prepare_fixed(em_point *point)
{
    share_operands(point, start(point), &multiplying_fixed);
}

static void prepare_less(em_point *point)
{
    share_operands(point, start(point), &comparing);
}

static void prepare_less_fixed(em_point *point)
{
    share_operands(point, start(point), &comparing_fixed);
}

static void prepare_matmul(em_point *point)
{
    state *s = start(point);
    s->side = (size_t)ceil(sqrt((double)s->count));
    s->count = s->side * s->side;
    share_operands(point, s, &multiplying_fixed);
}

static void free_results(state *s)
{
    for (int i = 0; i < EM_BRISTOL_MAX_VALUES && s->results[i]; i++)
        EMPICH_Share_free(&s->results[i]);
}

static void run(em_point *point, long iterations)
{
    state *s = point->state;
    MPI_Count side = (MPI_Count)s->side;
    for (long i = 0; i < iterations; i++) {
        free_results(s);
        if (s->circuit)
            EMPICH_Circuit_evaluate(s->circuit, s->inputs, s->results);
        else if (side)
            EMPICH_Share_matmul(s->inputs[0], s->inputs[1], side, side, side, s->results);
        else
            s->operation->call(s->inputs[0], s->inputs[1], s->results);
    }
}

static int64_t expected(const state *s, size_t index)
{
    if (!s->side)
        return s->operation->plain(known(0, index), known(1, index));
    int64_t sum = 0;
    for (size_t k = 0; k < s->side; k++)
        sum += known(0, index / s->side * s->side + k) * known(1, k * s->side + index % s->side);
    return sum;
}

static bool check(em_point *point)
{
    const state *s = point->state;
    int64_t *found = allocate(s->count, sizeof *found);
    MPI_Datatype type = MPI_DATATYPE_NULL;
    EMPICH_Share_describe(s->results[0], NULL, &type, NULL);
    EMPICH_Share_reveal(s->results[0], EMPICH_ALL, found);
    bool is_right = true;
    for (size_t i = 0; i < s->count; i++) {
        double real = 0;
        memcpy(&real, &found[i], sizeof real);
        is_right &= type == MPI_DOUBLE ? real == (double)expected(s, i) * UNIT * UNIT
                                       : found[i] == expected(s, i);
    }
    free(found);
    return is_right;
}

/* Instances repeat every 61, which is prime, and all fit one word. */
enum { INSTANCES = 61 };

static uint64_t known_plane(uint32_t wire)
{
    uint64_t word = (wire + 1) * 0x9e3779b97f4a7c15u;
    return word ^ word >> 29;
}

/* A value of every instance, from a word for each of its bits. */
static uint8_t *lay_out(const state *s, const uint64_t *planes, int width)
{
    size_t bytes = ((size_t)width + 7) / 8;
    uint8_t *values = allocate(s->count, bytes);
    for (size_t i = 0; i < s->count && i < INSTANCES; i++)
        for (int bit = 0; bit < width; bit++)
            values[i * bytes + (size_t)bit / 8] |= (uint8_t)((planes[bit] >> i & 1) << bit % 8);
    for (size_t i = INSTANCES * bytes; i < s->count * bytes; i++)
        values[i] = values[i - INSTANCES * bytes];
    return values;
}

static uint64_t *known_slots(const state *s)
{
    uint64_t *slots = allocate(s->file.schedule->slots, sizeof *slots);
    for (uint32_t wire = 0; wire < (uint32_t)s->file.inputs.bits; wire++)
        slots[EM_NODE_FIRST_INPUT + wire] = known_plane(wire);
    return slots;
}

static void prepare_circuit(em_point *point)
{
    const char *path = getenv(CIRCUIT_VARIABLE);
    if (!path)
        stop(point, point->kind->name, "set " CIRCUIT_VARIABLE " to a file in Bristol Fashion");
    state *s = start(point);
    em_error error;
    char *text = em_text_file_read(path, &error);
    if (em_job_maximum(point->comm, !text || em_bristol_parse(&s->file, text, &error)) > 0)
        stop(point, path, s->file.schedule ? "another host cannot read it" : error.text);
    free(text);
    EMPICH_Circuit_read(point->comm, path, &s->circuit);

    uint64_t *slots = known_slots(s), *planes = slots + EM_NODE_FIRST_INPUT;
    for (int i = 0; i < s->file.inputs.count; planes += s->file.inputs.widths[i++]) {
        uint8_t *values = lay_out(s, planes, s->file.inputs.widths[i]);
        EMPICH_Share_input_bits(values, (MPI_Count)s->count, s->file.inputs.widths[i], i % 3,
                                em_bench_federation(point), &s->inputs[i]);
        free(values);
    }
    free(slots);
}

static bool check_circuit(em_point *point)
{
    const state *s = point->state;
    uint64_t *slots = known_slots(s), *planes = slots + s->file.schedule->first_output;
    em_schedule_evaluate(s->file.schedule, slots);
    bool is_right = true;
    for (int i = 0; i < s->file.outputs.count; planes += s->file.outputs.widths[i++]) {
        size_t bytes = ((size_t)s->file.outputs.widths[i] + 7) / 8;
        uint8_t *wanted = lay_out(s, planes, s->file.outputs.widths[i]);
        uint8_t *found = allocate(s->count, bytes);
        EMPICH_Share_reveal(s->results[i], EMPICH_ALL, found);
        is_right &= memcmp(wanted, found, s->count * bytes) == 0;
        free(wanted);
        free(found);
    }
    free(slots);
    return is_right;
}

static void release(em_point *point)
{
    state *s = point->state;
    free_results(s);
    for (int i = 0; i < EM_BRISTOL_MAX_VALUES; i++)
        EMPICH_Share_free(&s->inputs[i]);
    EMPICH_Circuit_free(&s->circuit);
    em_schedule_free(s->file.schedule);
    free(s);
}

#define SHARES_CASE(name, summary, prepare_it, check_it)                                           \
    {                                                                                              \
        name, summary, .only_by_name = true, .prepare = (prepare_it), .run = run,                  \
                       .check = (check_it), .release = release                                     \
    }

const em_case em_cases_shares[] = {
    SHARES_CASE("share-and", "ANDs of secret bits, 8 for each byte", prepare_and, check),
    SHARES_CASE("share-multiply", "products of secret 64-bit integers", prepare_multiply, check),
    SHARES_CASE("share-fixed", "truncated products in fixed point", prepare_fixed, check),
    SHARES_CASE("share-less", "comparisons of secret 64-bit integers", prepare_less, check),
    SHARES_CASE("share-less-fixed", "comparisons in fixed point", prepare_less_fixed, check),
    SHARES_CASE("share-matmul", "a product of square matrices in fixed point", prepare_matmul,
                check),
    SHARES_CASE("share-circuit", "the file $" CIRCUIT_VARIABLE ", once for each 8 bytes",
                prepare_circuit, check_circuit),
    {0},
};
