/* Faults of MPICH 4.2.1 that our patches mend, and some near them. Ranks work in a ring, so a
 * placement decides whether shared memory or the network is tested. An argument picks one case. */
#include "cases.h"

#include <stddef.h>

#define WORLD MPI_COMM_WORLD
#define COUNT 5
#define SHIFT 6

static int rank, size, left, right;

static MPI_Datatype every_other(int count, MPI_Datatype element)
{
    MPI_Datatype type;
    MPI_Type_vector(count, 1, 2, element, &type);
    MPI_Type_commit(&type);
    return type;
}

static void isendrecv_keeps_its_datatype(void)
{
    MPI_Datatype type = every_other(COUNT, MPI_INT);
    for (int round = 0; round < 4; round++) {
        int out[2 * COUNT], in[COUNT];
        for (int i = 0; i < 2 * COUNT; i++)
            out[i] = 100 * rank + i + round;
        MPI_Request request;
        MPI_Isendrecv(out, 1, type, right, 0, in, COUNT, MPI_INT, left, 0, WORLD, &request);
        EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
        for (int i = 0; i < COUNT; i++)
            EXPECT(in[i] == 100 * left + 2 * i + round);
    }
    EXPECT(MPI_Type_free(&type) == MPI_SUCCESS);
}

static void isendrecv_replace_with_gaps(void)
{
    MPI_Datatype type = every_other(COUNT, MPI_INT);
    int values[2 * COUNT];
    for (int i = 0; i < 2 * COUNT; i++)
        values[i] = 100 * rank + i;
    MPI_Request request;
    MPI_Isendrecv_replace(values, 1, type, right, 0, left, 0, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < 2 * COUNT; i++)
        EXPECT(values[i] == 100 * (i % 2 ? rank : left) + i);
    MPI_Type_free(&type);
}

static void isendrecv_reports_its_receive(void)
{
    int out[COUNT] = {0}, in[COUNT], count;
    MPI_Request request;
    MPI_Status status = {0};
    MPI_Isendrecv(out, 3, MPI_INT, right, 7, in, COUNT, MPI_INT, left, MPI_ANY_TAG, WORLD,
                  &request);
    MPI_Wait(&request, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    EXPECT(status.MPI_SOURCE == left && status.MPI_TAG == 7 && count == 3);
    MPI_Isendrecv(out, 3, MPI_INT, right, 7, in, 2, MPI_INT, left, 7, WORLD, &request);
    EXPECT(class_of(MPI_Wait(&request, &status)) == MPI_ERR_TRUNCATE);
}

static MPI_Datatype three_ints(void)
{
    MPI_Datatype type;
    MPI_Type_contiguous(3, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

static void iov_of_contiguous_types(void)
{
    MPI_Datatype type = three_ints();
    MPIX_Iov blocks[4];
    MPI_Count count, bytes;
    MPIX_Type_iov_len(type, 100, &count, &bytes);
    EXPECT(count == 1 && bytes == 3 * sizeof(int));
    MPIX_Type_iov(type, 0, blocks, 4, &count);
    EXPECT(count == 1 && blocks[0].iov_base == NULL);
    EXPECT(blocks[0].iov_len == 3 * sizeof(int));
    MPIX_Type_iov(type, 1, blocks, 4, &count);
    EXPECT(count == 0);
    MPIX_Type_iov(MPI_INT, 1, blocks, 4, &count);
    EXPECT(count == 0);
    MPI_Type_free(&type);
}

static void accumulate_into_contiguous_types(void)
{
    MPI_Datatype type = three_ints();
    int cells[12] = {0}, added[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    MPI_Win window;
    MPI_Win_create(cells, sizeof cells, sizeof(int), MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Accumulate(added, 9, MPI_INT, right, 2, 3, type, MPI_SUM, window);
    MPI_Win_fence(0, window);
    for (int i = 0; i < 12; i++)
        EXPECT(cells[i] == (i >= 2 && i < 11 ? i - 1 : 0));
    MPI_Win_free(&window);
    MPI_Type_free(&type);
}

static void shared_window_of_one_rank(void)
{
    MPI_Win window;
    MPI_Aint bytes;
    void *own, *found;
    int unit;
    MPI_Win_allocate_shared(64, 4, MPI_INFO_NULL, MPI_COMM_SELF, &own, &window);
    MPI_Win_shared_query(window, MPI_PROC_NULL, &bytes, &unit, &found);
    EXPECT(bytes == 64 && unit == 4 && found == own);
    MPI_Win_free(&window);

    /* With more ranks, the answer is never just the caller's own memory. */
    MPI_Win_allocate(64, 4, MPI_INFO_NULL, WORLD, &own, &window);
    MPI_Win_shared_query(window, MPI_PROC_NULL, &bytes, &unit, &found);
    EXPECT(rank == 0 || bytes == 0 || found != own);
    MPI_Win_free(&window);
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature
static void add_shifted(void *in, void *sums, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((int *)sums)[SHIFT + i] += ((int *)in)[SHIFT + i];
}

/* MPICH's on-node reduction frees a scratch buffer by the address that it had shifted. */
static void reduce_a_type_that_starts_late(void)
{
    MPI_Datatype type;
    MPI_Type_create_indexed_block(1, 1, (int[]){SHIFT}, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Op add;
    MPI_Op_create(add_shifted, true, &add);
    MPI_Comm half, both;
    MPI_Comm_split(WORLD, rank > 0, -rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank > 0 ? 0 : size - 1, 0, &both);
    for (int round = 0; round < 10 * size; round++) {
        int own[SHIFT + 1] = {[SHIFT] = 1}, sum[SHIFT + 1] = {0};
        MPI_Reduce(own, sum, 1, type, add, round % size, WORLD);
        EXPECT(rank != round % size || sum[SHIFT] == size);
        MPI_Reduce(own, sum, 1, type, add, rank > 0 ? 0 : MPI_ROOT, both);
        EXPECT(rank > 0 || sum[SHIFT] == size - 1);
    }
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
    MPI_Op_free(&add);
    MPI_Type_free(&type);
}

typedef enum { POSTED_FIRST, ARRIVED_FIRST, FROM_ANY_SOURCE, MATCHED_FIRST, WAY_COUNT } way;

/* Returns the class of the receive's error. */
static int exchange(const void *out, int bytes, void *in, MPI_Datatype type, way how)
{
    MPI_Request receive, send;
    MPI_Message message;
    int result = MPI_SUCCESS;
    if (how == POSTED_FIRST)
        MPI_Irecv(in, 1, type, left, 0, WORLD, &receive);
    MPI_Barrier(WORLD);
    MPI_Issend(out, bytes, MPI_PACKED, right, 0, WORLD, &send);
    if (how == MATCHED_FIRST) {
        MPI_Mprobe(left, 0, WORLD, &message, MPI_STATUS_IGNORE);
        result = MPI_Imrecv(in, 1, type, &message, &receive);
    } else if (how != POSTED_FIRST) {
        MPI_Probe(left, 0, WORLD, MPI_STATUS_IGNORE);
        result = MPI_Irecv(in, 1, type, how == FROM_ANY_SOURCE ? MPI_ANY_SOURCE : left, 0, WORLD,
                           &receive);
    }
    if (result == MPI_SUCCESS)
        result = MPI_Wait(&receive, MPI_STATUS_IGNORE);
    MPI_Wait(&send, MPI_STATUS_IGNORE);
    return class_of(result);
}

static const int element_counts[] = {2, 600, 3000, 40000, 40000, 400000};

static void for_each_size_and_way(void (*test)(int elements, way how))
{
    for (size_t i = 0; i < sizeof element_counts / sizeof *element_counts; i++) {
        for (way how = 0; how < WAY_COUNT; how++)
            test(element_counts[i], how);
    }
}

/* One message is too long for a buffer with gaps, and one ends inside an element. */
static void misfit(int elements, way how)
{
    size_t bytes = (size_t)elements * sizeof(double);
    uint8_t *out = pattern_new(2 * bytes, 1), *in = pattern_new(4 * bytes, 2);
    MPI_Datatype type = every_other(elements, MPI_DOUBLE);
    EXPECT(exchange(out, (int)bytes * 2, in, type, how) == MPI_ERR_TRUNCATE);
    EXPECT(exchange(out, (int)bytes - 3, in, type, how) == MPI_ERR_TYPE);
    for (size_t i = 0; i < 4 * bytes; i++)
        EXPECT((i < 2 * bytes && i / sizeof(double) % 2 == 0) || in[i] == pattern_byte(i, 2));
    EXPECT(exchange(out, (int)bytes, in, type, how) == MPI_SUCCESS);
    MPI_Type_free(&type);
    free(out);
    free(in);
}

static void messages_that_do_not_fit(void)
{
    for_each_size_and_way(misfit);
}

/* Packed, these records take 9 bytes, so a transport's pieces end inside the doubles. */
static void records(int elements, way how)
{
    typedef struct {
        char letter;
        double number;
    } record;
    MPI_Datatype one, all;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offsetof(record, number)},
                           (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE}, &one);
    MPI_Type_contiguous(elements, one, &all);
    MPI_Type_commit(&all);
    size_t packed = 1 + sizeof(double), bytes = (size_t)elements * packed;
    uint8_t *out = pattern_new(bytes, 1);
    record *in = calloc((size_t)elements, sizeof *in);
    EXPECT(exchange(out, (int)bytes, in, all, how) == MPI_SUCCESS);
    for (size_t i = 0; i < (size_t)elements; i++) {
        const uint8_t *got = (const uint8_t *)&in[i];
        EXPECT(got[0] == out[i * packed]);
        EXPECT(!memcmp(got + offsetof(record, number), out + i * packed + 1, sizeof(double)));
    }
    MPI_Type_free(&one);
    MPI_Type_free(&all);
    free(out);
    free(in);
}

static void packed_records_into_a_struct_type(void)
{
    for_each_size_and_way(records);
}

static void testall_of_persistent_requests(void)
{
    enum { MANY = 70 };
    int sum = 0, is_complete = false;
    MPI_Request requests[MANY];
    for (int i = 1; i < MANY; i++)
        requests[i] = MPI_REQUEST_NULL;
    MPI_Allreduce_init(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &requests[0]);
    for (int round = 0; round < 2; round++) {
        MPI_Start(&requests[0]);
        for (is_complete = false; !is_complete;)
            EXPECT(MPI_Testall(MANY, requests, &is_complete, MPI_STATUSES_IGNORE) == MPI_SUCCESS);
        EXPECT(sum == size);
    }
    MPI_Request_free(&requests[0]);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    RUN_CASE(isendrecv_keeps_its_datatype);
    RUN_CASE(isendrecv_replace_with_gaps);
    RUN_CASE(isendrecv_reports_its_receive);
    RUN_CASE(iov_of_contiguous_types);
    RUN_CASE(accumulate_into_contiguous_types);
    RUN_CASE(shared_window_of_one_rank);
    RUN_CASE(reduce_a_type_that_starts_late);
    RUN_CASE(messages_that_do_not_fit);
    RUN_CASE(packed_records_into_a_struct_type);
    RUN_CASE(testall_of_persistent_requests);
    MPI_Finalize();
    if (rank == 0)
        puts("done");
    return 0;
}
