/* Faults in MPICH 4.2.1's own collective algorithms, on 4 ranks. An argument picks one case. Our
 * algorithms serve no intercommunicator, so those reach MPICH's reductions on any placement. */
#include "pattern.h"

#define WORLD MPI_COMM_WORLD
#define RANKS 4
#define LONG 200000
#define WIDE 1000000

static int rank;
static MPI_Datatype empty;
static MPI_Comm halves; /* ranks 0 and 1 face ranks 2 and 3 */

static MPI_Datatype committed(MPI_Datatype type)
{
    MPI_Type_commit(&type);
    return type;
}

static MPI_Datatype ints(int count)
{
    MPI_Datatype type;
    MPI_Type_contiguous(count, MPI_INT, &type);
    return committed(type);
}

static MPI_Datatype int_every(int step)
{
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, step * (MPI_Aint)sizeof(int), &type);
    return committed(type);
}

static int *counting_from(int first, long count)
{
    int *values = malloc(count * sizeof *values);
    EXPECT(values != NULL);
    for (long i = 0; i < count; i++)
        values[i] = first + i;
    return values;
}

static bool counts_from(const int *values, int first, long count)
{
    while (count > 0 && values[count - 1] == first + count - 1)
        count--;
    return count == 0;
}

static void finish(MPI_Request *request)
{
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

/* For types of one int, wherever they put it. */
static void add(void *left, void *right, int *count, MPI_Datatype *type)
{
    MPI_Aint first, extent, ignored;
    MPI_Type_get_true_extent(*type, &first, &ignored);
    MPI_Type_get_extent(*type, &ignored, &extent);
    for (MPI_Aint i = 0, at = first; i < *count; i++, at += extent)
        *(int *)((char *)right + at) += *(int *)((char *)left + at);
}

static MPI_Op addition(bool commutes)
{
    MPI_Op op;
    MPI_Op_create(add, commutes, &op);
    return op;
}

static void gather_after_an_empty_gather(void)
{
    int all[RANKS] = {0};
    MPI_Gather(all, rank == 1, empty, all + 1, 0, MPI_INT, 0, WORLD);
    MPI_Gather(&rank, 1, MPI_INT, all, 1, MPI_INT, 0, WORLD);
    EXPECT(rank != 0 || counts_from(all, 0, RANKS));
}

static void gatherv_after_an_empty_gatherv(void)
{
    int all[RANKS] = {0}, places[] = {0, 1, 2, 3};
    MPI_Gatherv(all, 1, empty, all + 1, (int[RANKS]){0}, places, MPI_INT, 0, WORLD);
    MPI_Gatherv(&rank, 1, MPI_INT, all, (int[]){1, 1, 1, 1}, places, MPI_INT, 0, WORLD);
    EXPECT(rank != 0 || counts_from(all, 0, RANKS));
}

static void allgatherv_of_nothing(void)
{
    int n = rank == 0, counts[] = {n, n, n, n}, places[RANKS] = {0};
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_INT, &n, counts, places, empty, WORLD);
}

static void allgatherv_with_different_types(void)
{
    int n = rank ? 1 : LONG, counts[] = {n, n, n, n}, places[] = {0, n, 2 * n, 3 * n};
    int *own = counting_from(rank * LONG, LONG), *all = counting_from(1, RANKS * LONG);
    MPI_Datatype type = rank ? ints(LONG) : MPI_INT;
    MPI_Request request;
    MPI_Allgatherv(own, LONG, MPI_INT, all, counts, places, type, WORLD);
    EXPECT(counts_from(all, 0, RANKS * LONG));
    memset(all, 0, sizeof *all * RANKS * LONG);
    MPI_Iallgatherv(own, LONG, MPI_INT, all, counts, places, type, WORLD, &request);
    finish(&request);
    EXPECT(counts_from(all, 0, RANKS * LONG));
    free(own);
    free(all);
}

static int root_in_halves(int root)
{
    return rank >= 2 ? root : rank == root ? MPI_ROOT : MPI_PROC_NULL;
}

static void gather_between_groups_with_different_types(void)
{
    int *own = counting_from((rank - 2) * LONG, LONG), *all = counting_from(1, 2 * LONG);
    MPI_Gather(own, 1, ints(LONG), all, LONG, MPI_INT, root_in_halves(0), halves);
    EXPECT(rank != 0 || counts_from(all, 0, 2 * LONG));
    free(own);
    free(all);
}

static void ibcast_between_groups(void)
{
    int value = rank;
    MPI_Request request;
    MPI_Ibcast(&value, 1, MPI_INT, root_in_halves(1), halves, &request);
    finish(&request);
    EXPECT(rank == 0 || value == 1);
}

static void repeated_neighbours(void)
{
    int out[] = {0, 1, 2, 3}, in[4];
    MPI_Comm comm;
    MPI_Cart_create(MPI_COMM_SELF, 2, (int[]){1, 1}, (int[]){1, 1}, 0, &comm);
    MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, comm);
    EXPECT(in[0] == 1 && in[1] == 0 && in[2] == 3 && in[3] == 2);
    MPI_Comm_free(&comm);
    int partner[] = {rank ^ 1, rank ^ 1}, weights[] = {1, 1};
    MPI_Dist_graph_create_adjacent(WORLD, 2, partner, weights, 2, partner, weights, MPI_INFO_NULL,
                                   0, &comm);
    MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, comm);
    EXPECT(in[0] == 0 && in[1] == 1);
    MPI_Comm_free(&comm);
}

static void reduce_scatter_with_gaps(void)
{
    int *all = counting_from(0, 2 * RANKS), own = -1;
    MPI_Reduce_scatter_block(all, &own, 1, int_every(2), addition(false), WORLD);
    EXPECT(own == RANKS * 2 * rank);
    free(all);
}

static void reduce_scatter_in_place(void)
{
    int *all = counting_from(0, 1 + LONG), counts[] = {1, LONG, 0, 0};
    MPI_Reduce_scatter(MPI_IN_PLACE, all, counts, MPI_INT, MPI_MAX, WORLD);
    EXPECT(counts_from(all, rank, counts[rank]));
    free(all);
}

/* LONG ints each, for calls whose elements run downwards from the last. */
static int *downwards_in, *downwards_out;
#define DOWNWARDS(count)                                                                           \
    downwards_in + LONG - 1, downwards_out + LONG - 1, count, int_every(-1), addition(true)

static void expect_sums(int terms, int skipped, int count)
{
    for (int i = 0; i < count; i++)
        EXPECT(downwards_out[LONG - 1 - i] == terms * downwards_in[LONG - 1 - skipped - i]);
}

static void allreduce_downwards(void)
{
    MPI_Allreduce(DOWNWARDS(LONG), halves);
    expect_sums(2, 0, LONG);
}

static void scan_downwards(void)
{
    MPI_Scan(DOWNWARDS(LONG), WORLD);
    expect_sums(rank + 1, 0, LONG);
}

static void reduce_scatter_downwards(void)
{
    MPI_Reduce_scatter_block(DOWNWARDS(LONG / 2), halves);
    expect_sums(2, rank % 2 * LONG / 2, LONG / 2);
}

static void add_columns(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)type;
    for (long i = 0; i < *count; i++)
        for (long row = 0; row < 2; row++)
            ((int *)right)[row * WIDE + i] += ((int *)left)[row * WIDE + i];
}

/* Each column spans half of the matrix, so room for that many spans is terabytes. */
static void scan_the_columns_of_a_matrix(void)
{
    int *matrix = counting_from(0, 2 * WIDE);
    MPI_Datatype column;
    MPI_Op op;
    MPI_Type_vector(2, 1, WIDE, MPI_INT, &column);
    MPI_Type_create_resized(column, 0, sizeof(int), &column);
    MPI_Op_create(add_columns, true, &op);
    MPI_Scan(MPI_IN_PLACE, matrix, WIDE, committed(column), op, WORLD);
    for (int i = 0; i < 2 * WIDE; i++)
        EXPECT(matrix[i] == (rank + 1) * i);
    free(matrix);
}

/* Shared memory serves a communicator from its fifth call on. Stock, on UCX, never uses it. */
static void reduce_a_type_that_starts_early(void)
{
    const MPI_Aint far = 1L << 40;
    MPI_Datatype early;
    MPI_Type_create_hindexed_block(1, 1, (MPI_Aint[]){-far}, MPI_INT, &early);
    for (int call = 0; call < 8; call++) {
        MPI_Allreduce((char *)downwards_in + far, (char *)downwards_out + far, 1, committed(early),
                      addition(true), halves);
        EXPECT(downwards_out[0] == 2 * downwards_in[0]);
    }
}

/* The schedule is only built, so its buffers are never touched. */
static void gather_of_gibibytes(void)
{
    MPI_Request request;
    char buffers[2];
    MPI_Gather_init(buffers, 1 << 29, MPI_INT, buffers + 1, 1 << 29, MPI_INT, 0, WORLD,
                    MPI_INFO_NULL, &request);
    MPI_Request_free(&request);
}

static void reduce_scatter_of_gibibytes(void)
{
    int counts[] = {1 << 29, 1 << 29, 1 << 30, 1};
    unsigned char *all = calloc((1L << 31) + 1, 1), *own = malloc(counts[rank]);
    EXPECT(all && own);
    all[1L << 31] = 1 << rank;
    MPI_Reduce_scatter(all, own, counts, MPI_BYTE, MPI_BOR, WORLD);
    EXPECT(own[0] == (rank == 3 ? 15 : 0));
    free(all);
    free(own);
}

static void isendrecv_from_nobody(void)
{
    int value;
    MPI_Request request;
    MPI_Status status = {.MPI_SOURCE = 7};
    int to = rank == 0 ? 1 : MPI_PROC_NULL, from = rank == 1 ? 0 : MPI_PROC_NULL;
    MPI_Isendrecv(&rank, 1, MPI_INT, to, 0, &value, 1, MPI_INT, from, 0, WORLD, &request);
    MPI_Wait(&request, &status);
    EXPECT(status.MPI_SOURCE == from);
}

static void fetch_a_pair(void)
{
    struct {
        short value;
        int place;
    } held = {1, 1 << 20}, fetched = {0, 0};
    MPI_Win window;
    MPI_Win_create(&held, sizeof held, 1, MPI_INFO_NULL, MPI_COMM_SELF, &window);
    MPI_Win_fence(0, window);
    MPI_Fetch_and_op(NULL, &fetched, MPI_SHORT_INT, 0, 0, MPI_NO_OP, window);
    MPI_Win_fence(0, window);
    EXPECT(fetched.value == 1 && fetched.place == 1 << 20);
    MPI_Win_free(&window);
}

/* One group has a communicator more, so the two receive with different contexts. */
static void partitions_between_groups(void)
{
    MPI_Comm extra = MPI_COMM_NULL, comm;
    MPI_Request request;
    int value = rank;
    if (rank < 2)
        MPI_Comm_dup(MPI_COMM_SELF, &extra);
    MPI_Comm_dup(halves, &comm);
    if (rank < 2)
        MPI_Psend_init(&value, 1, 1, MPI_INT, rank, 0, comm, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(&value, 1, 1, MPI_INT, rank - 2, 0, comm, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    if (rank < 2)
        MPI_Pready(0, request);
    finish(&request);
    MPI_Request_free(&request);
    EXPECT(value == rank % 2);
}

static void expect_to_pack(MPI_Datatype type, const char *expected)
{
    char packed[16] = "";
    int position = 0;
    MPI_Pack(&"....0123456789"[4], 1, committed(type), packed, sizeof packed, &position, WORLD);
    EXPECT(strcmp(packed, expected) == 0);
}

static void indexed_with_no_extent(void)
{
    MPI_Datatype still, type;
    MPI_Type_create_resized(MPI_CHAR, 0, 0, &still);
    MPI_Type_indexed(2, (int[]){1, 2}, (int[]){0, 5}, still, &type);
    expect_to_pack(type, "000");
}

static void hvector_that_overlaps(void)
{
    MPI_Datatype type;
    MPI_Type_create_hvector(2, 2, 2, MPI_SHORT, &type);
    expect_to_pack(type, "01232345");
}

static void struct_with_an_empty_member(void)
{
    MPI_Datatype type;
    MPI_Type_create_resized(empty, 4, 4, &type);
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, -4}, (MPI_Datatype[]){ints(1), type},
                           &type);
    expect_to_pack(type, "0123");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm half;
    MPI_Comm_split(WORLD, rank / 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank < 2 ? 2 : 0, 0, &halves);
    empty = ints(0);
    downwards_in = counting_from(1, LONG);
    downwards_out = counting_from(0, LONG);
    MPI_Barrier(WORLD);
    if (argc > 1)
        fputs("calling\n", stderr);
#define ASKED_FOR(name) (argc > 1 && strcmp(argv[1], #name) == 0)
#define RUN(name) (argc == 1 || ASKED_FOR(name) ? name() : (void)0)
    RUN(gather_after_an_empty_gather);
    RUN(gatherv_after_an_empty_gatherv);
    RUN(allgatherv_of_nothing);
    RUN(allgatherv_with_different_types);
    RUN(gather_between_groups_with_different_types);
    RUN(ibcast_between_groups);
    RUN(repeated_neighbours);
    RUN(reduce_scatter_with_gaps);
    RUN(reduce_scatter_in_place);
    RUN(allreduce_downwards);
    RUN(scan_downwards);
    RUN(reduce_scatter_downwards);
    RUN(scan_the_columns_of_a_matrix);
    RUN(reduce_a_type_that_starts_early);
    RUN(gather_of_gibibytes);
    RUN(isendrecv_from_nobody);
    RUN(fetch_a_pair);
    RUN(partitions_between_groups);
    RUN(indexed_with_no_extent);
    RUN(hvector_that_overlaps);
    RUN(struct_with_an_empty_member);
    if (ASKED_FOR(reduce_scatter_of_gibibytes))
        reduce_scatter_of_gibibytes();
    MPI_Finalize();
    if (rank == 0)
        puts("done");
    return 0;
}
