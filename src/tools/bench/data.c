/* Known data: small positive integers (for products, 1 and -1), so that every type holds every
 * result exactly, in whatever order a library reduces. */
#include "tools/bench/point.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE = 4096 };

const char *const em_element_names[] = {"double", "float", "int", "int64", NULL};
const char *const em_operation_names[] = {"sum", "max", "prod", "bxor", NULL};

void em_point_set_element(em_point *point, em_element element, int blocks)
{
    const MPI_Datatype types[] = {MPI_DOUBLE, MPI_FLOAT, MPI_INT, MPI_INT64_T, MPI_CHAR};
    const MPI_Op ops[] = {MPI_SUM, MPI_MAX, MPI_PROD, MPI_BXOR};
    int size = 0;
    MPI_Type_size(types[element], &size);
    size_t row = (size_t)size * (size_t)blocks;

    point->element = element;
    point->element_size = (size_t)size;
    point->type = types[element];
    point->op = ops[point->operation];
    point->count = (int)((point->bytes + row - 1) / row);
}

static int64_t known_value(const em_point *point, int rank, int index)
{
    int64_t value = ((int64_t)index * 7 + (int64_t)rank * 13) % 101 + 1;
    if (point->operation == EM_PROD)
        return value % 3 ? 1 : -1;
    return value;
}

static int64_t combine(em_operation operation, int64_t a, int64_t b)
{
    switch (operation) {
    case EM_MAX:
        return a > b ? a : b;
    case EM_PROD:
        return a * b;
    case EM_BXOR:
        return a ^ b;
    default:
        return a + b;
    }
}

static void set_expected(em_point *point, int index, int64_t value)
{
    const void *forms[] = {&(double){(double)value}, &(float){(float)value}, &(int){(int)value},
                           &value, &(char){(char)value}};
    memcpy(point->expected + (size_t)index * point->element_size, forms[point->element],
           point->element_size);
}

void em_point_expect_rank(em_point *point, int rank, long times)
{
    for (int i = 0; i < EM_PERIOD; i++)
        set_expected(point, i, times * known_value(point, rank, i));
}

void em_point_expect_reduction(em_point *point, int ranks)
{
    for (int i = 0; i < EM_PERIOD; i++) {
        int64_t total = known_value(point, 0, i);
        for (int rank = 1; rank < ranks; rank++)
            total = combine(point->operation, total, known_value(point, rank, i));
        set_expected(point, i, total);
    }
}

/* How many of `left` elements lie between `index` and the end of its period. */
static size_t run_length(size_t index, size_t left)
{
    size_t room = EM_PERIOD - index % EM_PERIOD;
    return left < room ? left : room;
}

bool em_point_holds(const em_point *point, size_t at, size_t first, size_t count)
{
    size_t size = point->element_size;
    for (size_t done = 0, length = 0; done < count; done += length) {
        length = run_length(first + done, count - done);
        const char *expected = point->expected + (first + done) % EM_PERIOD * size;
        if (memcmp(point->receive + (at + done) * size, expected, length * size) != 0)
            return false;
    }
    return true;
}

static void *allocate_pages(size_t bytes)
{
    void *buffer = aligned_alloc(PAGE, (bytes / PAGE + 1) * PAGE);
    if (!buffer) {
        fprintf(stderr, "empich: no memory for a buffer of %zu bytes; use smaller sizes\n", bytes);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        exit(EXIT_FAILURE);
    }
    return buffer;
}

void em_point_allocate(em_point *point, size_t send_elements, size_t receive_elements)
{
    size_t size = point->element_size;
    point->send_bytes = send_elements * size;
    point->receive_bytes = receive_elements * size;
    point->send = allocate_pages(point->send_bytes);
    point->receive = allocate_pages(point->receive_bytes);
    memset(point->receive, 0, point->receive_bytes);

    em_point_expect_rank(point, point->rank, 1);
    for (size_t done = 0; done < send_elements; done += EM_PERIOD)
        memcpy(point->send + done * size, point->expected,
               run_length(done, send_elements - done) * size);
}

void em_point_describe_shares(em_point *point)
{
    size_t ranks = (size_t)point->ranks;
    point->counts = allocate_pages(ranks * sizeof(int));
    point->offsets = allocate_pages(ranks * sizeof(int));
    point->byte_offsets = allocate_pages(ranks * sizeof(int));
    point->types = allocate_pages(ranks * sizeof(MPI_Datatype));
    for (int rank = 0; rank < point->ranks; rank++) {
        point->counts[rank] = point->count;
        point->offsets[rank] = rank * point->count;
        point->byte_offsets[rank] = point->offsets[rank] * (int)point->element_size;
        point->types[rank] = point->type;
    }
}
