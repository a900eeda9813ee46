/* Sums for the aggregator's tests. Rank 0 prints "ready" where a case then waits for a file named
 * "go", and "done" at the end. */
#include "pattern.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { THREE_CHUNKS = 3 * 8192, REQUESTS = 24, LARGE = 200000, THREADS = 3 };

static int rank, ranks;

typedef struct {
    int *in, *out;
    MPI_Comm comm;
    int count, seed;
    MPI_Request request;
} sum;

static sum new_sum(MPI_Comm comm, int count, int seed)
{
    int *both = malloc(2 * (size_t)count * sizeof *both), own;
    if (!both)
        abort();
    MPI_Comm_rank(comm, &own);
    for (int i = 0; i < count; i++)
        both[i] = seed + i + own;
    return (sum){both, both + count, comm, count, seed, MPI_REQUEST_NULL};
}

static void check_and_free(sum *s)
{
    int size, wrong = 0;
    MPI_Comm_size(s->comm, &size);
    for (int i = 0; i < s->count; i++)
        wrong += s->out[i] != size * (s->seed + i) + size * (size - 1) / 2;
    EXPECT(wrong == 0);
    if (s->request != MPI_REQUEST_NULL)
        MPI_Request_free(&s->request);
    free(s->in);
}

static void sum_now(MPI_Comm comm, int count, int seed)
{
    sum s = new_sum(comm, count, seed);
    MPI_Allreduce(s.in, s.out, count, MPI_INT, MPI_SUM, comm);
    check_and_free(&s);
}

static void make_persistent(sum *sums)
{
    for (int i = 0; i < REQUESTS; i++) {
        sum *s = &sums[i];
        *s = new_sum(MPI_COMM_WORLD, LARGE, i);
        MPI_Allreduce_init(s->in, s->out, LARGE, MPI_INT, MPI_SUM, s->comm, MPI_INFO_NULL,
                           &s->request);
    }
}

static void finish_all(sum *sums)
{
    for (int i = 0; i < REQUESTS; i++) {
        MPI_Wait(&sums[i].request, MPI_STATUS_IGNORE);
        check_and_free(&sums[i]);
    }
}

static void say(const char *word)
{
    if (rank == 0)
        puts(word);
    fflush(stdout);
}

static void await_go(void)
{
    say("ready");
    while (access("go", F_OK) != 0)
        usleep(10000);
}

/* Each rank fills its window with requests that the others start only after a blocking call. */
static void start_out_of_order(bool pauses)
{
    sum sums[REQUESTS];
    sum_now(MPI_COMM_WORLD, 1, 0);
    make_persistent(sums);
    for (int i = rank; i < REQUESTS; i += ranks)
        MPI_Start(&sums[i].request);
    sum_now(MPI_COMM_WORLD, LARGE, -1);
    if (pauses)
        await_go();
    for (int i = REQUESTS - 1; i >= 0; i--) {
        if (i % ranks != rank)
            MPI_Start(&sums[i].request);
    }
    finish_all(sums);
}

static void overlapping(void)
{
    start_out_of_order(false);
    MPI_Comm comms[3] = {MPI_COMM_WORLD};
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comms[1]);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &comms[2]);
    sum sums[REQUESTS];
    for (int i = 0; i < REQUESTS; i++) {
        int which = (rank + i * (int)LENGTH(comms) / REQUESTS) % (int)LENGTH(comms);
        int turn = i % (REQUESTS / (int)LENGTH(comms));
        sum *s = &sums[i];
        *s = new_sum(comms[which], turn % 2 ? LARGE + turn : 1 + turn, 100 * which + turn);
        MPI_Iallreduce(s->in, s->out, s->count, MPI_INT, MPI_SUM, s->comm, &s->request);
    }
    finish_all(sums);
    MPI_Comm_free(&comms[1]);
    MPI_Comm_free(&comms[2]);
}

static void *sum_in_thread(void *comm)
{
    for (int i = 0; i < 6; i++)
        sum_now(*(MPI_Comm *)comm, i % 2 ? LARGE : 3, i);
    return NULL;
}

static void threads(void)
{
    MPI_Comm comms[THREADS];
    pthread_t ids[THREADS];
    for (int i = 0; i < THREADS; i++) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
        pthread_create(&ids[i], NULL, sum_in_thread, &comms[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(ids[i], NULL);
        MPI_Comm_free(&comms[i]);
    }
}

/* Two calls, whose results land in the file "result.RANK", where they outlast the job. All ranks
 * give the same words, which count from 1 unless `kind` is "zeros". */
static void twice(const char *kind)
{
    static int ints[THREE_CHUNKS];
    static float floats[THREE_CHUNKS];
    char path[32];
    snprintf(path, sizeof path, "result.%d", rank);
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
    EXPECT(ftruncate(fd, 2 * sizeof ints) == 0);
    int *results = mmap(NULL, 2 * sizeof ints, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    EXPECT(results != MAP_FAILED);
    bool is_float = strcmp(kind, "float") == 0;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (size_t call = 0; call < 2; call++) {
        for (size_t i = 0; strcmp(kind, "zeros") != 0 && i < THREE_CHUNKS; i++)
            floats[i] = (float)(ints[i] = (int)(call * THREE_CHUNKS + i + 1));
        MPI_Allreduce(is_float ? (void *)floats : ints, results + call * THREE_CHUNKS, THREE_CHUNKS,
                      is_float ? MPI_FLOAT : MPI_INT, strcmp(kind, "xor") ? MPI_SUM : MPI_BXOR,
                      MPI_COMM_WORLD);
        printf("rank %d has result %zu\n", rank, call);
        fflush(stdout);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

/* Rank 0's input, and so the total, repeats `text` backwards. It prints its process id. */
static void secret(const char *text)
{
    static char in[LARGE], out[LARGE];
    size_t length = strlen(text);
    for (size_t i = 0; rank == 0 && i < LARGE; i++)
        in[i] = text[length - 1 - i % length];
    MPI_Allreduce(in, out, LARGE / 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(in, out, LARGE, MPI_BYTE, MPI_BXOR, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d\n", getpid());
    await_go();
}

int main(int argc, char **argv)
{
    int provided;
    const char *name = argv[1];
    bool has_threads = strcmp(name, "threads") == 0;
    MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (has_threads) {
        threads();
    } else if (strcmp(name, "overlapping") == 0) {
        overlapping();
    } else if (strcmp(name, "pausing") == 0) {
        start_out_of_order(true);
    } else if (strcmp(name, "twice") == 0) {
        twice(argv[2]);
    } else if (strcmp(name, "secret") == 0) {
        secret(argv[2]);
    } else if (strcmp(name, "late") == 0) {
        sum_now(MPI_COMM_WORLD, 1, 0); /* or the others would wait for the keys */
        sleep(rank == 0 ? 5 : 0);
        sum_now(MPI_COMM_WORLD, LARGE, 0);
    } else {
        EXPECT(strcmp(name, "mismatch") == 0);
        sum_now(MPI_COMM_WORLD, rank == 0 ? THREE_CHUNKS : 2 * THREE_CHUNKS, 0);
    }
    say("done");
    return MPI_Finalize();
}
