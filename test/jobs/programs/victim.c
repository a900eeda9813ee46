/* A job for the network to mistreat. Errors are set to return, and every receive says what it got,
 * so a test can see that no error and no wrong byte ever reaches the program.
 *
 *   victim stream SENDER RECEIVER BYTES COUNT    COUNT messages, each awaited before the next
 *   victim until FILE BYTES                      rings of messages until FILE exists
 *   victim hog RANK                              RANK uses up its descriptors; 1 sends to 2
 *   victim squeeze BYTES                         all send to all, with almost no address space left
 */
#include <fcntl.h>
#include <mpi.h>
#include <stdint.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../../support/check.h"

static int rank, size;

static int number(const char *text)
{
    return (int)strtol(text, NULL, 10);
}

static uint8_t byte_at(int message, int offset)
{
    return (uint8_t)((offset + 7 * message) % 251);
}

/* Either rank may be MPI_PROC_NULL. */
static void pass_message(int to, int from, int bytes, int message)
{
    uint8_t *out = malloc((size_t)bytes), *in = calloc(1, (size_t)bytes);
    for (int i = 0; i < bytes; i++)
        out[i] = byte_at(message, i);
    if (MPI_Sendrecv(out, bytes, MPI_BYTE, to, 0, in, bytes, MPI_BYTE, from, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE) != MPI_SUCCESS)
        puts("BAD: an error was returned");
    for (int i = 0; i < bytes && from != MPI_PROC_NULL; i++) {
        if (in[i] != byte_at(message, i)) {
            puts("BAD: a wrong byte was delivered");
            break;
        }
    }
    free(out);
    free(in);
}

static void stream(int sender, int receiver, int bytes, int count)
{
    int to = rank == sender ? receiver : MPI_PROC_NULL;
    int from = rank == receiver ? sender : MPI_PROC_NULL;
    for (int message = 0; message < count; message++) {
        pass_message(to, from, bytes, message);
        if (rank == receiver)
            printf("got %d\n", message);
        pass_message(from, to, 1, 0);
    }
}

static void ring_until(const char *path, int bytes)
{
    for (int message = 0, stop = 0; !stop; message++) {
        pass_message((rank + 1) % size, (rank + size - 1) % size, bytes, message);
        if (message == 0)
            printf("rank %d runs as %d\n", rank, (int)getpid());
        usleep(1000);
        stop = access(path, F_OK) == 0;
        MPI_Bcast(&stop, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
}

static void leave_address_space(rlim_t spare)
{
    char pages[32] = "";
    CHECK(read(open("/proc/self/statm", O_RDONLY), pages, sizeof pages - 1) > 0);
    rlim_t limit = (rlim_t)number(pages) * (rlim_t)getpagesize() + spare;
    CHECK(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}) == 0);
}

static void squeeze(int bytes)
{
    uint8_t *out = malloc((size_t)bytes), *in = malloc((size_t)bytes * size);
    MPI_Request *requests = malloc(2 * sizeof *requests * size);
    MPI_Status *statuses = malloc(2 * sizeof *statuses * size);
    memset(out, rank, (size_t)bytes);
    MPI_Alltoall(out, 1, MPI_BYTE, in, 1, MPI_BYTE, MPI_COMM_WORLD);
    leave_address_space(900 << 10);
    for (int i = 0; i < size; i++) {
        int peer = i == rank ? MPI_PROC_NULL : i;
        MPI_Irecv(in + i * bytes, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[i]);
        MPI_Isend(out, bytes, MPI_BYTE, peer, 0, MPI_COMM_WORLD, &requests[size + i]);
    }
    CHECK(MPI_Waitall(2 * size, requests, statuses) == MPI_SUCCESS);
    for (int i = 0; i < size * bytes; i++)
        CHECK(i / bytes == rank || in[i] == i / bytes);
    free(out), free(in), free(requests), free(statuses);
}

int main(int argc, char **argv)
{
    CHECK(argc > 2 && setvbuf(stdout, NULL, _IOLBF, 0) == 0);
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (strcmp(argv[1], "stream") == 0) {
        stream(number(argv[2]), number(argv[3]), number(argv[4]), number(argv[5]));
    } else if (strcmp(argv[1], "until") == 0) {
        ring_until(argv[2], number(argv[3]));
    } else if (strcmp(argv[1], "squeeze") == 0) {
        squeeze(number(argv[2]));
    } else {
        while (rank == number(argv[2]) && open("/dev/null", O_RDONLY) >= 0)
            continue;
        stream(2, 0, 1, 1); /* along the tree, whose connections are open */
        stream(0, 1, 1, 1);
        stream(1, 2, 1, 2);
    }
    MPI_Finalize();
    puts("finished");
    return 0;
}
