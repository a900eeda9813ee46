/* Usage: allreduce_cases [threads]
 * Inputs that have broken other MPI libraries, and operations that overlap, under each algorithm.
 */
#include "algorithms.h"

#include <pthread.h>

#define WORLD MPI_COMM_WORLD
#define LARGE 150001 /* ints: several pieces */

static int me, size;

static int *new_ints(int count, int seed)
{
    int *values = malloc((size_t)count * sizeof *values);
    for (int i = 0; i < count; i++)
        values[i] = (me + 1) * (seed + i % 1000);
    return values;
}

/* Frees the sum of everyone's new_ints, once it has checked it. */
static void check_ints(int *values, int count, int seed)
{
    bool is_right = true;
    for (int i = 0; i < count; i++)
        is_right &= values[i] == size * (size + 1) / 2 * (seed + i % 1000);
    EXPECT(is_right);
    free(values);
}

static void sum_ints(form how, int count, int seed, MPI_Comm comm)
{
    int *values = new_ints(count, seed);
    allreduce_as(how, MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, comm);
    check_ints(values, count, seed);
}

static void few_elements(form how)
{
    allreduce_as(how, NULL, NULL, 0, MPI_INT, MPI_SUM, WORLD);
    sum_ints(how, 513, 12, WORLD);
    double two[2] = {me, me};
    allreduce_as(how, MPI_IN_PLACE, two, 2, MPI_DOUBLE, MPI_SUM, WORLD);
    EXPECT(2 * two[0] == size * (size - 1) && two[1] == two[0]);
}

static void pairs_with_ties(form how)
{
    struct {
        short value;
        int index;
    } pairs[40];
    for (int i = 0; i < COUNT_OF(pairs); i++) {
        pairs[i].value = me >= i % size;
        pairs[i].index = me;
    }
    allreduce_as(how, MPI_IN_PLACE, pairs, COUNT_OF(pairs), MPI_SHORT_INT, MPI_MAXLOC, WORLD);
    for (int i = 0; i < COUNT_OF(pairs); i++)
        EXPECT(pairs[i].value == 1 && pairs[i].index == i % size);
}

static void vector_edges(int first_length)
{
    for (int length = first_length; length <= 129; length += COUNT_OF(algorithms)) {
        uint8_t bytes[130];
        memset(bytes, me == 0 ? 5 : me == size - 1 ? 253 : 0, sizeof bytes);
        bytes[length] = 77;
        MPI_Allreduce(MPI_IN_PLACE, bytes, length, MPI_UINT8_T, MPI_SUM, WORLD);
        for (int i = 0; i <= length; i++)
            EXPECT(bytes[i] == (i < length ? 2 : 77));
    }
    uint64_t extremes[33];
    memset(extremes, me == 1 ? 0 : 0xff, sizeof extremes);
    MPI_Allreduce(MPI_IN_PLACE, extremes, COUNT_OF(extremes), MPI_UINT64_T, MPI_MIN, WORLD);
    for (int i = 0; i < COUNT_OF(extremes); i++)
        EXPECT(extremes[i] == 0);
}

/* Sums that depend on the order, NaNs with payloads, and zeroes of both signs. */
static void same_bits_everywhere(MPI_Op op)
{
    enum { COUNT = 301 };
    double input[COUNT], first[COUNT], result[COUNT];
    for (int i = 0; i < COUNT; i++) {
        int turn = (me + i) % size;
        uint64_t nan = 0x7ff8000000000001 + (uint64_t)me;
        input[i] = turn == 0 ? 1e6 : turn == 1 ? -1e6 : 0.01;
        if (i % 5 == 0)
            input[i] = turn % 2 ? 0.0 : -0.0;
        if (i % 7 == 0 && turn < 2)
            memcpy(&input[i], &nan, sizeof nan);
    }
    MPI_Allreduce(input, first, COUNT, MPI_DOUBLE, op, WORLD);
    MPI_Bcast(first, COUNT, MPI_DOUBLE, 0, WORLD);
    for (form how = 0; how < FORM_COUNT; how++) {
        memcpy(result, input, sizeof input);
        allreduce_as(how, how % 2 ? MPI_IN_PLACE : input, result, COUNT, MPI_DOUBLE, op, WORLD);
        EXPECT(memcmp((char *)result, (char *)first, sizeof first) == 0);
    }
}

/* More operations than slots, on two communicators that ranks start in opposite orders. */
static void many_in_flight(void)
{
    enum { EACH = 12 };
    MPI_Comm comms[2];
    MPI_Request requests[2 * EACH];
    int *values[2 * EACH];
    for (int c = 0; c < 2; c++)
        MPI_Comm_dup(WORLD, &comms[c]);
    for (int k = 0; k < 2 * EACH; k++) {
        int i = (k + me % 2 * EACH) % (2 * EACH), count = i % EACH == 1 ? LARGE : 100 + i;
        values[i] = new_ints(count, i);
        MPI_Iallreduce(MPI_IN_PLACE, values[i], count, MPI_INT, MPI_SUM, comms[i / EACH],
                       &requests[i]);
    }
    sum_ints(BLOCKING, 3000, 1, comms[0]);
    for (int c = 0; c < 2; c++)
        MPI_Comm_free(&comms[c]);
    for (int i = 2 * EACH - 1; i >= 0; i--) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        check_ints(values[i], i % EACH == 1 ? LARGE : 100 + i, i);
    }
}

static void persistent_in_any_order(void)
{
    enum { COUNT = 11, LENGTH = 500 };
    static int values[COUNT][LENGTH];
    MPI_Request requests[COUNT];
    for (int i = 0; i < COUNT; i++)
        MPI_Allreduce_init(MPI_IN_PLACE, values[i], LENGTH, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL,
                           &requests[i]);
    for (int run = 0; run < 2; run++) {
        for (int k = 0; k < COUNT; k++) {
            int i = (k * (me % (COUNT - 1) + 1) + run) % COUNT;
            for (int j = 0; j < LENGTH; j++)
                values[i][j] = i * j + run;
            MPI_Start(&requests[i]);
        }
        for (int i = 0; i < COUNT; i++) {
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
            for (int j = 0; j < LENGTH; j++)
                EXPECT(values[i][j] == size * (i * j + run));
        }
    }
    for (int i = 0; i < COUNT; i++)
        MPI_Request_free(&requests[i]);
}

/* Each rank starts only once the one before has, and rank 0 does all its part inside a receive. */
static void start_never_blocks(void)
{
    MPI_Comm fresh;
    MPI_Comm_dup(WORLD, &fresh);
    int *values = new_ints(LARGE, 3);
    MPI_Request request;
    if (me > 0)
        MPI_Recv(NULL, 0, MPI_INT, me - 1, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Iallreduce(MPI_IN_PLACE, values, LARGE, MPI_INT, MPI_SUM, fresh, &request);
    if (me < size - 1)
        MPI_Send(NULL, 0, MPI_INT, me + 1, 0, WORLD);
    if (me == 0)
        MPI_Recv(NULL, 0, MPI_INT, size - 1, 1, WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (me == size - 1)
        MPI_Send(NULL, 0, MPI_INT, 0, 1, WORLD);
    check_ints(values, LARGE, 3);
    MPI_Comm_free(&fresh);
}

/* The last rank joins in only when rank 1, already inside the call, has taken its message. */
static void waits_make_progress(void)
{
    if (size < 3)
        return;
    int *message = new_ints(LARGE, 0);
    MPI_Request request = MPI_REQUEST_NULL;
    if (me == 1)
        MPI_Irecv(message, LARGE, MPI_INT, size - 1, 2, WORLD, &request);
    if (me == size - 1)
        MPI_Ssend(message, LARGE, MPI_INT, 1, 2, WORLD);
    sum_ints(BLOCKING, 1, 5, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    free(message);
}

static void add_at_address(void *in, void *inout, int *count, MPI_Datatype *type)
{
    MPI_Aint lb, extent;
    MPI_Type_get_true_extent(*type, &lb, &extent);
    int *from = (int *)((uintptr_t)in + (uintptr_t)lb);  // NOLINT(performance-no-int-to-ptr)
    int *to = (int *)((uintptr_t)inout + (uintptr_t)lb); // NOLINT(performance-no-int-to-ptr)
    for (size_t i = 0; i < (size_t)(*count * extent) / sizeof(int); i++)
        to[i] += from[i];
}

/* One element larger than a slot, given by its address; its handles are freed while it travels. */
static void one_huge_element(void)
{
    int count = 2 * LARGE, *values = new_ints(count, 9);
    MPI_Aint address;
    MPI_Datatype type;
    MPI_Op op;
    MPI_Request request;
    MPI_Get_address(values, &address);
    MPI_Type_create_hindexed(1, &count, &address, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(add_at_address, true, &op);
    MPI_Iallreduce(MPI_IN_PLACE, MPI_BOTTOM, 1, type, op, WORLD, &request);
    MPI_Type_free(&type);
    MPI_Op_free(&op);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_ints(values, count, 9);
}

static void *sum_on_thread(void *comm)
{
    for (int i = 0; i < 6; i++)
        sum_ints((form)(i % FORM_COUNT), i == 1 ? LARGE : 50 + i, i, *(MPI_Comm *)comm);
    return NULL;
}

static void threads(void)
{
    MPI_Comm comms[3];
    pthread_t ids[3];
    for (int i = 0; i < 3; i++) {
        MPI_Comm_dup(WORLD, &comms[i]);
        EXPECT(pthread_create(&ids[i], NULL, sum_on_thread, &comms[i]) == 0);
    }
    for (int i = 0; i < 3; i++) {
        pthread_join(ids[i], NULL);
        MPI_Comm_free(&comms[i]);
    }
}

static void intercommunicator(void)
{
    MPI_Comm half, inter, merged;
    MPI_Comm_split(WORLD, me % 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, 1 - me % 2, 7, &inter);
    int one = 1, others = 0;
    MPI_Allreduce(&one, &others, 1, MPI_INT, MPI_SUM, inter);
    EXPECT(others == size - size_of(half));
    MPI_Intercomm_merge(inter, me % 2 == 0, &merged);
    sum_ints(BLOCKING, 700, 1, merged);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

static void unknown_name_is_an_error(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    use_algorithm("nonsense");
    int value = 0, length;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm), text, &length);
    EXPECT(strstr(text, "use one of auto, rd") != NULL);
    use_algorithm("ML_RS");
    sum_ints(BLOCKING, 1, 1, comm);
    MPI_Comm_free(&comm);
}

/* Its group secret is still being shared when MPI_Finalize begins. */
static void persistent_never_started(void)
{
    static int value;
    MPI_Comm comm;
    MPI_Request request;
    use_algorithm("sl-a");
    MPI_Comm_dup(WORLD, &comm);
    MPI_Allreduce_init(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request);
    MPI_Request_free(&request);
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    int level;
    MPI_Init_thread(&argc, &argv, argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    me = rank_in(WORLD);
    size = size_of(WORLD);
    for (int i = 0; i < COUNT_OF(algorithms); i++) {
        use_algorithm(algorithms[i]);
        for (form how = 0; how < FORM_COUNT; how++) {
            few_elements(how);
            pairs_with_ties(how);
        }
        vector_edges(i + 1);
        same_bits_everywhere(MPI_SUM);
        same_bits_everywhere(MPI_MAX);
        many_in_flight();
        persistent_in_any_order();
        start_never_blocks();
        waits_make_progress();
        one_huge_element();
        intercommunicator();
        if (level == MPI_THREAD_MULTIPLE)
            threads();
    }
    unknown_name_is_an_error();
    persistent_never_started();
    return say_done();
}
