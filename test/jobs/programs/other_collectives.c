/* Bcast, allgather, reduce, reduce-scatter and barrier, in each form. allreduce_property.c has more
 * of reduce. */
#include "algorithms.h"

#include <stddef.h>
#include <time.h>

static form how;

/* Ranks may describe the same data differently: some have every second int. */
static int stride_of(int rank)
{
    return rank % 3 == 1 ? 2 : 1;
}

static MPI_Datatype spaced_int(int stride)
{
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, stride * (MPI_Aint)sizeof(int), &type);
    MPI_Type_commit(&type);
    return type;
}

static int *new_buffer(int count, int stride)
{
    size_t bytes = ((size_t)count * (size_t)stride + 1) * sizeof(int);
    return memset(malloc(bytes), 0xff, bytes);
}

static void fill(int *buffer, int first, int count, int stride, int seed)
{
    for (int i = first; i < first + count; i++)
        buffer[(size_t)i * (size_t)stride] = i + seed;
}

/* Element i is (i + seed) * factor, and everything between and after is untouched. */
static void check_and_free(int *buffer, int count, int stride, int seed, int factor)
{
    bool is_right = buffer[(size_t)count * (size_t)stride] == -1;
    for (int i = 0; i < count * stride; i++)
        is_right &= buffer[i] == (i % stride ? -1 : (i / stride + seed) * factor);
    EXPECT(is_right);
    free(buffer);
}

static void bcast(MPI_Comm comm, int count, int root)
{
    int stride = stride_of(rank_in(comm)), *buffer = new_buffer(count, stride);
    MPI_Datatype type = spaced_int(stride);
    if (rank_in(comm) == root)
        fill(buffer, 0, count, stride, root);
    CALL_IN_ANY_FORM(how, Bcast, Ibcast, buffer, count, type, root, comm);
    check_and_free(buffer, count, stride, root, 1);
    MPI_Type_free(&type);
}

static void allgather(MPI_Comm comm, int count, bool in_place)
{
    int me = rank_in(comm), total = count * size_of(comm);
    int stride = stride_of(me), own_stride = stride_of(me + 1);
    int *all = new_buffer(total, stride), *own = new_buffer(count, own_stride);
    MPI_Datatype type = spaced_int(stride), own_type = spaced_int(own_stride);
    fill(own, 0, count, own_stride, me * count + 5);
    if (in_place) {
        fill(all, me * count, count, stride, 5);
        CALL_IN_ANY_FORM(how, Allgather, Iallgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, count,
                         type, comm);
    } else {
        CALL_IN_ANY_FORM(how, Allgather, Iallgather, own, count, own_type, all, count, type, comm);
    }
    check_and_free(all, total, stride, 5, 1);
    free(own);
    MPI_Type_free(&type);
    MPI_Type_free(&own_type);
}

/* Not commutative: the lowest rank's value survives. */
static void keep_left(void *in, void *inout, int *count, MPI_Datatype *type)
{
    MPI_Sendrecv(in, *count, *type, 0, 0, inout, *count, *type, 0, 0, MPI_COMM_SELF,
                 MPI_STATUS_IGNORE);
}

static void reduce_scatter(MPI_Comm comm, int count, bool is_even, bool in_place, bool is_ordered)
{
    int me = rank_in(comm), size = size_of(comm), counts[size], total = 0, first = 0;
    for (int rank = 0; rank < size; rank++) {
        first = rank == me ? total : first;
        total += counts[rank] = is_even ? count : count * (rank % 3);
    }
    int stride = is_ordered ? 2 : 1;
    int *input = new_buffer(total, stride), *output = new_buffer(counts[me], stride);
    MPI_Datatype type = is_ordered ? spaced_int(stride) : MPI_INT;
    MPI_Op op = MPI_SUM;
    if (is_ordered)
        MPI_Op_create(keep_left, false, &op);
    fill(input, 0, total, stride, is_ordered ? me : 0);
    const void *from = in_place ? MPI_IN_PLACE : input;
    if (is_even)
        CALL_IN_ANY_FORM(how, Reduce_scatter_block, Ireduce_scatter_block, from,
                         in_place ? input : output, count, type, op, comm);
    else
        CALL_AS(how, Reduce_scatter, Ireduce_scatter, from, in_place ? input : output, counts, type,
                op, comm);
    /* A small call leaves the rest of the buffer as it was. */
    for (int i = counts[me]; in_place && total < 10000 && i < total; i++)
        EXPECT(input[(size_t)i * (size_t)stride] == i + (is_ordered ? me : 0));
    if (in_place)
        memcpy(output, input, (size_t)counts[me] * (size_t)stride * sizeof(int));
    check_and_free(output, counts[me], stride, first, is_ordered ? 1 : size);
    free(input);
    if (is_ordered) {
        MPI_Op_free(&op);
        MPI_Type_free(&type);
    }
}

/* Simulated hosts share one clock. */
static void barrier(MPI_Comm comm, int late)
{
    struct timespec entered, left;
    if (rank_in(comm) == late)
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    clock_gettime(CLOCK_MONOTONIC, &entered);
    CALL_AS(how, Barrier, Ibarrier, comm);
    clock_gettime(CLOCK_MONOTONIC, &left);
    MPI_Bcast(&entered, sizeof entered, MPI_BYTE, late, comm);
    EXPECT((left.tv_sec - entered.tv_sec) * 1000000000 + left.tv_nsec - entered.tv_nsec >= 0);
}

/* Every rank but the root must hear of it, however far from the root it is. */
static void bcast_of_wrong_length(int sent, int expected)
{
    int values[10] = {0}, is_root = rank_in(MPI_COMM_WORLD) == 0;
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    int outcome = MPI_Bcast(values, is_root ? sent : expected, MPI_INT, 0, comm);
    EXPECT((outcome == MPI_SUCCESS) == is_root);
    MPI_Comm_free(&comm);
}

/* MPI forbids it, but stock MPICH accepts a receive count that is only the size of the buffer. */
static void scatter_into_more_room(int share, int room)
{
    int ranks = size_of(MPI_COMM_WORLD), me = rank_in(MPI_COMM_WORLD), counts[ranks], places[ranks];
    int *all = new_buffer(ranks * share, 1), *own = new_buffer(room, 1);
    fill(all, 0, ranks * share, 1, 0);
    for (int rank = 0; rank < ranks; rank++)
        counts[rank] = share, places[rank] = rank * share;
    MPI_Scatterv(all, counts, places, MPI_INT, own, room, MPI_INT, 0, MPI_COMM_WORLD);
    check_and_free(own, share, 1, me * share, 1);
    own = new_buffer(room, 1);
    MPI_Scatter(all, share, MPI_INT, own, me == 0 ? room : share, MPI_INT, 0, MPI_COMM_WORLD);
    check_and_free(own, share, 1, me * share, 1);
    free(all);
}

/* Only the rank that gets a result works in place. */
static void reduce_scatter_to_the_first(MPI_Comm comm, int count)
{
    int counts[size_of(comm)], *buffer = new_buffer(count, 1);
    memset(counts, 0, sizeof counts);
    counts[0] = count;
    fill(buffer, 0, count, 1, 0);
    bool is_first = rank_in(comm) == 0;
    CALL_AS(how, Reduce_scatter, Ireduce_scatter, is_first ? MPI_IN_PLACE : buffer,
            is_first ? buffer : NULL, counts, MPI_INT, MPI_SUM, comm);
    check_and_free(buffer, count, 1, 0, is_first ? size_of(comm) : 1);
}

/* The first rank gives one empty element and the others none. Later calls must stay in step. */
static void move_nothing(MPI_Comm comm)
{
    MPI_Datatype empty;
    MPI_Type_contiguous(0, MPI_INT, &empty);
    MPI_Type_commit(&empty);
    int count = rank_in(comm) == 0, unused[2];
    CALL_IN_ANY_FORM(how, Bcast, Ibcast, unused, count, empty, 0, comm);
    CALL_IN_ANY_FORM(how, Allgather, Iallgather, unused, count, empty, unused + 1, count, empty,
                     comm);
    MPI_Op op;
    MPI_Op_create(keep_left, false, &op);
    CALL_IN_ANY_FORM(how, Reduce, Ireduce, unused, unused + 1, count, empty, op, 0, comm);
    CALL_IN_ANY_FORM(how, Reduce_scatter_block, Ireduce_scatter_block, unused, unused + 1, count,
                     empty, op, comm);
    MPI_Op_free(&op);
    MPI_Type_free(&empty);
}

/* Where int `index` of a buffer lies, in ints from its address. The type is a run of ints, resized.
 */
static ptrdiff_t place_of(MPI_Datatype type, int index)
{
    int size;
    MPI_Aint lower_bound, extent;
    MPI_Type_size(type, &size);
    MPI_Type_get_extent(type, &lower_bound, &extent);
    int ints = size / (int)sizeof(int);
    return index / ints * (extent / (MPI_Aint)sizeof(int)) + index % ints;
}

static void add_ints(void *in, void *inout, int *count, MPI_Datatype *type)
{
    int size;
    MPI_Type_size(*type, &size);
    ptrdiff_t ints = size / (int)sizeof(int), stride = place_of(*type, (int)ints);
    for (ptrdiff_t element = 0; element < *count; element++) {
        for (ptrdiff_t i = element * stride; i < element * stride + ints; i++)
            ((int *)inout)[i] += ((int *)in)[i];
    }
}

/* To a user's function one rank gives single ints, one triples that run backwards, and one pairs or
 * a single element. Stock MPICH never cuts such data, so programs get away with it. */
static void elements_of_different_sizes(MPI_Comm comm, int count, bool has_single_element)
{
    int me = rank_in(comm), size = size_of(comm), root = size - 1;
    int ints = (int[]){1, 3, has_single_element ? count : 2}[(me + has_single_element) % 3];
    MPI_Aint extent = (ints == 3 ? -3 : ints) * (MPI_Aint)sizeof(int);
    MPI_Datatype run, type;
    MPI_Type_contiguous(ints, MPI_INT, &run);
    MPI_Type_create_resized(run, ints == 3 ? -4 : 0, extent, &type);
    MPI_Type_commit(&type);
    MPI_Op op;
    MPI_Op_create(add_ints, true, &op);
    int *input = new_buffer(count, 1), *output = new_buffer(count, 1);
    int start = ints == 3 ? count - 3 : 0;
    ptrdiff_t stride = place_of(type, ints);
    for (int i = 0; i < count; i++)
        input[start + i / ints * stride + i % ints] = i + 1;
    for (int is_rooted = 0; is_rooted < 2; is_rooted++) {
        if (is_rooted)
            CALL_IN_ANY_FORM(how, Reduce, Ireduce, input + start, output + start, count / ints,
                             type, op, root, comm);
        else
            allreduce_as(how, input + start, output + start, count / ints, type, op, comm);
        bool is_right = output[count] == -1;
        for (int i = 0; i < count; i++)
            is_right &= output[start + i / ints * stride + i % ints] ==
                        (is_rooted && me != root ? -1 : size * (i + 1));
        EXPECT(is_right);
        memset(output, 0xff, (size_t)count * sizeof(int));
    }
    free(input);
    free(output);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    MPI_Type_free(&run);
}

/* As when MPI-IO starts an allreduce from a poll: before a blocking call on some ranks only. */
static void nonblocking_on_either_side(MPI_Comm comm)
{
    int one = 1, two = 2, ones, twos;
    MPI_Request request;
    bool is_early = rank_in(comm) % 2;
    if (is_early)
        MPI_Iallreduce(&one, &ones, 1, MPI_INT, MPI_SUM, comm, &request);
    MPI_Allreduce(&two, &twos, 1, MPI_INT, MPI_SUM, comm);
    if (!is_early)
        MPI_Iallreduce(&one, &ones, 1, MPI_INT, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(ones == size_of(comm) && twos == 2 * size_of(comm));
}

static void try_all(MPI_Comm comm)
{
    nonblocking_on_either_side(comm);
    move_nothing(comm);
    nonblocking_on_either_side(comm);
    static const int counts[] = {0, 1, 33, 5000, 70001};
    for (int c = 0; c < COUNT_OF(counts); c++) {
        for (int root = 0; root < size_of(comm); root++)
            bcast(comm, counts[c] * 3, root);
        for (int mode = 0; mode < 2; mode++)
            allgather(comm, counts[c], mode);
        for (int mode = 0; mode < 8; mode++)
            reduce_scatter(comm, counts[c] / 2 + (c == 1), mode & 1, mode & 2, mode & 4);
        reduce_scatter_to_the_first(comm, counts[c] * 3);
        if (counts[c] > 0)
            elements_of_different_sizes(comm, counts[c] * 6, c % 2);
    }
    /* The root runs ahead of its readers by more than it has slots. */
    for (int i = 0; i < 40; i++)
        bcast(comm, i, 0);
    for (int late = 0; late < size_of(comm); late++)
        barrier(comm, late);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    bcast_of_wrong_length(1, 10);
    bcast_of_wrong_length(10, 1);
    scatter_into_more_room(3, 100);
    MPI_Comm shuffled;
    MPI_Comm_split(MPI_COMM_WORLD, 0, (int)(scramble((uint64_t)rank_in(MPI_COMM_WORLD)) >> 40),
                   &shuffled);
    for (how = 0; how < FORM_COUNT; how++)
        try_all(how == BLOCKING || how == PERSISTENT ? MPI_COMM_WORLD : shuffled);
    MPI_Comm_free(&shuffled);
    return say_done();
}
