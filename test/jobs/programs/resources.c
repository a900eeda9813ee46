/* Uses of memory, for jobs that have little. Usage: resources CASE [NUMBER] */
#include <sys/resource.h>
#include <unistd.h>

#include "pattern.h"

#define WORLD MPI_COMM_WORLD
#define MESSAGE_BYTES 16000
#define WINDOW_BYTES (8 << 20)
#define KIB 1024L

static int rank, size, next, previous;
static MPI_Comm node;

static void leave_room(long kib)
{
    struct rlimit limit;
    getrlimit(RLIMIT_AS, &limit);
    limit.rlim_cur = (rlim_t)((status_kib("VmSize:") + kib) * KIB);
    EXPECT(setrlimit(RLIMIT_AS, &limit) == 0);
}

/* Enough to touch every cell of a queue, and for MPICH's collectives to want shared memory. */
static void communicate(MPI_Comm comm)
{
    static uint8_t bytes[MESSAGE_BYTES];
    for (int i = 0; i < 70; i++) {
        memset(bytes, rank + i, sizeof bytes);
        MPI_Sendrecv_replace(bytes, sizeof bytes, MPI_BYTE, next, 0, previous, 0, WORLD,
                             MPI_STATUS_IGNORE);
        EXPECT(bytes[sizeof bytes - 1] == previous + i);
    }
    for (int i = 0; i < 10; i++) {
        int value = rank == 0 ? i : -1, sum = -1;
        MPI_Bcast(&value, 1, MPI_INT, 0, comm);
        MPI_Reduce(&value, &sum, 1, MPI_INT, MPI_SUM, 0, comm);
        MPI_Barrier(comm);
        EXPECT(value == i && (rank != 0 || sum == i * size));
    }
}

static void use_window(MPI_Aint bytes)
{
    uint8_t *own;
    MPI_Win window;
    MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, WORLD, &own, &window);
    memset(own, 1, (size_t)bytes);
    MPI_Win_fence(0, window);
    MPI_Accumulate(&(uint8_t){(uint8_t)rank}, 1, MPI_UINT8_T, next, bytes - 1, 1, MPI_UINT8_T,
                   MPI_SUM, window);
    MPI_Win_fence(0, window);
    EXPECT(own[bytes - 1] == 1 + previous);
    MPI_Win_free(&window);
}

static void use_shared_window(MPI_Aint bytes)
{
    uint8_t *memory;
    MPI_Win window;
    MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, node, &memory, &window);
    memset(memory, 1, (size_t)bytes);
    MPI_Win_fence(0, window);
    MPI_Win_shared_query(window, 0, &bytes, &(int){0}, &memory);
    EXPECT(memory[bytes - 1] == 1);
    MPI_Win_free(&window);
}

static void use_everything(MPI_Aint window_bytes)
{
    MPI_Comm copy;
    MPI_Comm_dup(WORLD, &copy);
    communicate(copy);
    use_window(window_bytes);
    use_shared_window(window_bytes);
    MPI_Comm_free(&copy);
}

static void expect_no_memory(int error, const char *cure)
{
    int class;
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_class(error, &class);
    EXPECT(class == MPI_ERR_NO_MEM);
    MPI_Error_string(error, text, &(int){0});
    EXPECT(strstr(text, cure) != NULL);
}

static void return_errors(void)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(node, MPI_ERRORS_RETURN);
}

/* In the last call only one rank lacks the memory, and all must learn of it. */
static void too_much(void)
{
    void *memory;
    MPI_Win window;
    MPI_Aint huge = (MPI_Aint)1 << 62;
    return_errors();
    expect_no_memory(MPI_Alloc_mem(huge, MPI_INFO_NULL, &memory), "memory");
    expect_no_memory(MPI_Win_allocate_shared(huge, 1, MPI_INFO_NULL, node, &memory, &window),
                     "ask for less");
    if (rank == size - 1)
        leave_room(64 * KIB);
    expect_no_memory(MPI_Win_allocate(KIB * KIB * 128, 1, MPI_INFO_NULL, WORLD, &memory, &window),
                     "ulimit -v");
    use_everything(KIB);
}

/* Needs a host that refuses System V memory. Its /dev/shm fills up after MPI_Init. */
static void full_dev_shm(void)
{
    static const char page[4096];
    FILE *filler = rank == 0 ? fopen("/dev/shm/filler", "w") : NULL;
    EXPECT(rank != 0 || (filler && unlink("/dev/shm/filler") == 0));
    while (filler && fwrite(page, sizeof page, 1, filler) == 1 && fflush(filler) == 0)
        continue;
    MPI_Barrier(WORLD);
    communicate(WORLD);
    use_window(WINDOW_BYTES);
    return_errors();
    expect_no_memory(
        MPI_Win_allocate_shared(KIB, 1, MPI_INFO_NULL, node, &(void *){0}, &(MPI_Win){0}),
        "Enlarge /dev/shm");
    if (filler)
        fclose(filler);
}

int main(int argc, char **argv)
{
    long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (strcmp(argv[1], "room_at_start") == 0)
        leave_room(number);
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    if (strcmp(argv[1], "room_later") == 0)
        leave_room(number);

    if (strcmp(argv[1], "too_much") == 0)
        too_much();
    else if (strcmp(argv[1], "full_dev_shm") == 0)
        full_dev_shm();
    else
        use_everything(strcmp(argv[1], "large_windows") == 0 ? WINDOW_BYTES : 64 * KIB);
    MPI_Comm_free(&node);
    MPI_Finalize();
    if (rank == 0)
        puts("done");
    return 0;
}
