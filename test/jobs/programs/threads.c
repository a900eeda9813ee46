/* Threads exchange with the neighbouring ranks at once, while the main thread forks. Prints how
 * many threads the library itself has started. */
#include "pattern.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 4

static int rank, size;

static void *exchange(void *argument)
{
    static const int sizes[] = {8, 5000, 70000, 3000000};
    int tag = *(int *)argument;
    for (int round = 0; round < 24; round++) {
        int bytes = sizes[(round + tag) % 4];
        uint8_t *out = pattern_new((size_t)bytes, tag + round),
                *in = pattern_new((size_t)bytes, -1);
        MPI_Sendrecv(out, bytes, MPI_BYTE, (rank + 1) % size, tag, in, bytes, MPI_BYTE,
                     round % 2 ? MPI_ANY_SOURCE : (rank + size - 1) % size, tag, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        EXPECT(has_pattern(in, (size_t)bytes, tag + round));
        free(out);
        free(in);
    }
    return NULL;
}

static void run_children(void)
{
    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(7);
    EXPECT(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7);
    EXPECT(system("true") == 0); /* NOLINT(cert-env33-c) */
}

int main(int argc, char **argv)
{
    int provided, tags[THREADS];
    pthread_t threads[THREADS];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    EXPECT(provided == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long threads_at_start = status_kib("Threads:");
    for (int i = 0; i < THREADS; i++) {
        tags[i] = i;
        pthread_create(&threads[i], NULL, exchange, &tags[i]);
    }
    run_children();
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    run_children();
    exchange(&tags[0]);
    printf("rank %d workers %ld\n", rank, status_kib("Threads:") - threads_at_start);
    MPI_Finalize();
    return 0;
}
