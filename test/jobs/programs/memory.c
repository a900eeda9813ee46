/* memory CASE: each rank prints how much the case added to its peak resident memory. */
#include "pattern.h"

#include <dirent.h>
#include <sys/mman.h>

#define WORLD MPI_COMM_WORLD

static int rank, size;
static long peak_before;

static void start_measuring(void)
{
    MPI_Barrier(WORLD);
    peak_before = status_kib("VmRSS:");
}

static void report_growth(void)
{
    printf("rank %d grew %ld KiB\n", rank, status_kib("VmHWM:") - peak_before);
}

static void one_huge_message(void)
{
    const size_t bytes = ((size_t)2 << 30) + 4096;
    uint8_t *buffer = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(buffer != MAP_FAILED);
    madvise(buffer, bytes, MADV_HUGEPAGE);
    for (size_t i = 0; i < bytes; i += 4093)
        buffer[i] = pattern_byte(i, rank);
    start_measuring();
    if (rank == 0)
        MPI_Send_c(buffer, (MPI_Count)bytes, MPI_BYTE, 1, 0, WORLD);
    else
        MPI_Recv_c(buffer, (MPI_Count)bytes, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    report_growth();
    for (size_t i = 0; i < bytes; i += 4093)
        EXPECT(buffer[i] == pattern_byte(i, 0));
}

/* The receiver asks for none of the messages until all have been sent. */
static void unmatched_messages(int count, int bytes)
{
    uint8_t *buffer = pattern_new((size_t)bytes, rank);
    MPI_Request *requests = calloc((size_t)count, sizeof(MPI_Request));
    /* Earn credit first, so that the sender is as eager as it can be. */
    MPI_Bcast(buffer, bytes, MPI_BYTE, 0, WORLD);
    start_measuring();
    for (int i = 0; rank == 0 && i < count; i++)
        MPI_Isend(buffer, bytes, MPI_BYTE, 1, 0, WORLD, &requests[i]);
    MPI_Barrier(WORLD);
    for (int i = 0; i < count; i++) {
        buffer[bytes - 1] ^= (uint8_t)rank;
        if (rank == 0)
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        else
            MPI_Recv(buffer, bytes, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        EXPECT(buffer[bytes - 1] == pattern_byte((size_t)bytes - 1, 0));
    }
    report_growth();
    free(requests);
    free(buffer);
}

/* One message is chopped. The receiver picks one out by its tag, then takes the rest in order. */
static void flood(void)
{
    enum { MESSAGES = 1000000, PICKED = 40000, CHOPPED = 30000, LONGS = 1000 };
    static long values[LONGS];
    start_measuring();
    for (long i = 0; rank == 0 && i < MESSAGES; i++) {
        values[0] = i;
        MPI_Send(values, i == CHOPPED ? LONGS : 1, MPI_LONG, 1, i == PICKED, WORLD);
    }
    MPI_Barrier(WORLD);
    if (rank == 1) {
        MPI_Recv(values, 1, MPI_LONG, 0, 1, WORLD, MPI_STATUS_IGNORE);
        EXPECT(values[0] == PICKED);
    }
    for (long i = 0; rank == 1 && i < MESSAGES; i += 1 + (i + 1 == PICKED)) {
        MPI_Recv(values, LONGS, MPI_LONG, i % 2 ? 0 : MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
                 MPI_STATUS_IGNORE);
        EXPECT(values[0] == i);
    }
    report_growth();
}

static int count_descriptors(void)
{
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    EXPECT(folder != NULL);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* The last rank exchanges a large message with every other. */
static void contact_peers(void)
{
    enum { BYTES = 300000 };
    uint8_t *buffer = pattern_new(BYTES, 0);
    int hub = size - 1, descriptors = count_descriptors();
    peak_before = status_kib("VmRSS:");
    for (int peer = 0; peer < hub; peer++) {
        if (rank == hub)
            MPI_Send(buffer, BYTES, MPI_BYTE, peer, 0, WORLD);
        if (rank == hub || rank == peer)
            MPI_Recv(buffer, BYTES, MPI_BYTE, rank == hub ? peer : hub, 0, WORLD,
                     MPI_STATUS_IGNORE);
        if (rank == peer)
            MPI_Send(buffer, BYTES, MPI_BYTE, hub, 0, WORLD);
    }
    if (rank == hub) {
        report_growth();
        printf("descriptors %d then %d\n", descriptors, count_descriptors());
    }
    free(buffer);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    if (strcmp(argv[1], "huge") == 0)
        one_huge_message();
    else if (strcmp(argv[1], "unmatched-large") == 0)
        unmatched_messages(256, 4 << 20);
    else if (strcmp(argv[1], "unmatched-eager") == 0)
        unmatched_messages(2048, 200000);
    else if (strcmp(argv[1], "flood") == 0)
        flood();
    else
        contact_peers();
    MPI_Finalize();
    return 0;
}
