/* Point-to-point from rank 0 to each other rank in turn, at sizes on both sides of every limit. */
#include "pattern.h"

#define WORLD MPI_COMM_WORLD
#define BLANK 99

static const int sizes[] = {0,     1,      4096,   4097,    16384,   16385,
                            62465, 131073, 400001, 2097152, 2097153, 5000003};

static bool sending;
static int other;
static MPI_Comm pair;

static void expect_message(const uint8_t *got, int size, const MPI_Status *status, int tag)
{
    int count;
    MPI_Get_count(status, MPI_BYTE, &count);
    EXPECT(count == size && status->MPI_SOURCE == other && status->MPI_TAG == tag);
    EXPECT(has_pattern(got, (size_t)size, tag));
    EXPECT(got[size] == pattern_byte((size_t)size, BLANK));
}

typedef enum { POSTED, LATE, WILDCARD_POSTED, WILDCARD_LATE, MATCHED_PROBE, WAYS } receive_way;

static void receive_one(uint8_t *got, int size, receive_way way, int tag)
{
    bool wild = way == WILDCARD_POSTED || way == WILDCARD_LATE;
    MPI_Status status;
    if (way == MATCHED_PROBE) {
        MPI_Message message;
        MPI_Barrier(pair);
        MPI_Mprobe(MPI_ANY_SOURCE, tag, pair, &message, &status);
        MPI_Mrecv(got, size, MPI_BYTE, &message, &status);
    } else {
        bool late = way == LATE || way == WILDCARD_LATE;
        MPI_Request request;
        if (late) {
            MPI_Barrier(pair);
            MPI_Probe(other, tag, pair, &status);
        }
        MPI_Irecv(got, size, MPI_BYTE, wild ? MPI_ANY_SOURCE : other, wild ? MPI_ANY_TAG : tag,
                  pair, &request);
        if (!late)
            MPI_Barrier(pair);
        MPI_Wait(&request, &status);
    }
    expect_message(got, size, &status, tag);
}

static void test_ways_to_match(int size)
{
    for (int tag = 0; tag < 2 * WAYS; tag++) {
        uint8_t *bytes = pattern_new((size_t)size, sending ? tag : BLANK);
        if (sending) {
            MPI_Barrier(pair);
            (tag < WAYS ? MPI_Send : MPI_Ssend)(bytes, size, MPI_BYTE, other, tag, pair);
        } else {
            receive_one(bytes, size, (receive_way)(tag % WAYS), tag);
        }
        free(bytes);
    }
}

static void test_truncation(int size, bool late)
{
    uint8_t *bytes = pattern_new((size_t)size, sending ? 1 : BLANK);
    MPI_Status status;
    if (sending) {
        MPI_Barrier(pair);
        MPI_Send(bytes, size, MPI_BYTE, other, 1, pair);
        MPI_Send(&size, 1, MPI_INT, other, 2, pair);
    } else {
        MPI_Request request;
        int error_class, next;
        if (late) {
            MPI_Barrier(pair);
            MPI_Probe(other, 1, pair, &status);
        }
        MPI_Irecv(bytes, size / 2, MPI_BYTE, other, 1, pair, &request);
        if (!late)
            MPI_Barrier(pair);
        MPI_Error_class(MPI_Wait(&request, &status), &error_class);
        EXPECT(error_class == MPI_ERR_TRUNCATE);
        for (int i = size / 2; i < size; i++)
            EXPECT(bytes[i] == pattern_byte((size_t)i, BLANK));
        MPI_Recv(&next, 1, MPI_INT, other, 2, pair, &status);
        EXPECT(next == size);
    }
    free(bytes);
}

/* Every other element of the widest basic type, packed or not at either end. Chunks that the packed
 * side cuts do not respect element boundaries. */
static void test_strided(int size, bool strided_here, bool late)
{
    const size_t width = sizeof(long double _Complex);
    int count = size / (int)width;
    MPI_Datatype strided;
    MPI_Type_vector(count, 1, 2, MPI_C_LONG_DOUBLE_COMPLEX, &strided);
    MPI_Type_commit(&strided);
    uint8_t *bytes = pattern_new(2 * width * (size_t)count, BLANK);
    size_t stride = strided_here ? 2 * width : width;
    for (size_t i = 0; sending && i < width * (size_t)count; i++)
        bytes[i / width * stride + i % width] = pattern_byte(i, 3);

    MPI_Request request;
    MPI_Datatype type = strided_here ? strided : MPI_PACKED;
    int items = strided_here ? 1 : count * (int)width;
    if (sending || late)
        MPI_Barrier(pair);
    if (sending) {
        MPI_Isend(bytes, items, type, other, 3, pair, &request);
    } else {
        if (late)
            MPI_Probe(other, 3, pair, MPI_STATUS_IGNORE);
        MPI_Irecv(bytes, items, type, other, 3, pair, &request);
    }
    MPI_Type_free(&strided);
    if (!sending && !late)
        MPI_Barrier(pair);
    EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    for (size_t i = 0; i < width * (size_t)count; i++) {
        size_t at = i / width * stride + i % width;
        EXPECT(bytes[at] == pattern_byte(i, 3));
        EXPECT(!strided_here || bytes[at + width] == pattern_byte(at + width, BLANK));
    }
    free(bytes);
}

static void test_restarted(int size, bool partitioned)
{
    uint8_t *bytes = pattern_new(4 * (size_t)size, BLANK);
    MPI_Request request;
    if (partitioned && sending)
        MPI_Psend_init(bytes, 4, size, MPI_BYTE, other, 4, pair, MPI_INFO_NULL, &request);
    else if (partitioned)
        MPI_Precv_init(bytes, 2, 2 * (MPI_Count)size, MPI_BYTE, other, 4, pair, MPI_INFO_NULL,
                       &request);
    else if (sending)
        MPI_Send_init(bytes, 4 * size, MPI_BYTE, other, 4, pair, &request);
    else
        MPI_Recv_init(bytes, 4 * size, MPI_BYTE, other, 4, pair, &request);
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; sending && i < 4 * (size_t)size; i++)
            bytes[i] = pattern_byte(i, round);
        MPI_Start(&request);
        if (partitioned && sending)
            MPI_Pready_range(0, 3, request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT(has_pattern(bytes, 4 * (size_t)size, round));
    }
    MPI_Request_free(&request);
    free(bytes);
}

/* All sizes at once in both directions, with one tag: order alone tells them apart. */
static void test_order(void)
{
    enum { KINDS = sizeof sizes / sizeof *sizes, MESSAGES = 3 * KINDS };
    MPI_Request requests[MESSAGES];
    uint8_t *sent[MESSAGES];
    for (int i = 0; i < MESSAGES; i++) {
        int size = sizes[i * 5 % KINDS];
        sent[i] = pattern_new((size_t)size, 5);
        MPI_Isend(sent[i], size, MPI_BYTE, other, 5, pair, &requests[i]);
    }
    for (int i = 0; i < MESSAGES; i++) {
        int size = sizes[i * 5 % KINDS];
        uint8_t *got = pattern_new((size_t)size, BLANK);
        MPI_Status status;
        EXPECT(MPI_Recv(got, size, MPI_BYTE, other, 5, pair, &status) == MPI_SUCCESS);
        expect_message(got, size, &status, 5);
        free(got);
    }
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        free(sent[i]);
    }
}

static void test_cancel(void)
{
    int value = 0, cancelled;
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(&value, 1, MPI_INT, sending ? other : MPI_ANY_SOURCE, 6, pair, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    EXPECT(cancelled);
    MPI_Barrier(pair);
    MPI_Sendrecv(&other, 1, MPI_INT, other, 6, &value, 1, MPI_INT, other, 6, pair, &status);
    EXPECT(value == 1 - other);
}

static void test_pair(void)
{
    MPI_Comm_set_errhandler(pair, MPI_ERRORS_RETURN);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        test_ways_to_match(sizes[i]);
        for (int variant = 0; variant < 2; variant++) {
            if (sizes[i] > 0)
                test_truncation(sizes[i], variant);
            test_strided(sizes[i], true, variant);
            test_strided(sizes[i], sending == variant, variant);
            test_restarted(sizes[i] / 4, variant);
        }
    }
    test_order();
    test_cancel();
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    sending = rank == 0;
    other = sending;
    for (int partner = 1; partner < size; partner++) {
        MPI_Comm_split(WORLD, sending || rank == partner ? 0 : MPI_UNDEFINED, rank, &pair);
        if (pair == MPI_COMM_NULL)
            continue;
        test_pair();
        MPI_Comm_free(&pair);
    }
    MPI_Finalize();
    if (sending)
        puts("done");
    return 0;
}
