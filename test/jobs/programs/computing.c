/* computing CASE [SESSIONS]: what moves while a rank is outside MPI. The last rank but one sends to
 * the last, which on three ranks or more it has not met at the start. Files order the steps, so a
 * message that does not move hangs the job. With NO_THREADS set, no thread can be started. */
#define _GNU_SOURCE 1
#include "pattern.h"
#include "session.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define LARGE (24 << 20)

static MPI_Comm comm;
static int rank, sender, last, round_number;

/* Replaces the C library's. */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument)
{
    __typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
    return getenv("NO_THREADS") ? EAGAIN : real(thread, attributes, run, argument);
}

static const char *file_for(const char *step)
{
    static char name[64];
    snprintf(name, sizeof name, "%s-%d", step, round_number);
    return name;
}

static void announce(const char *step)
{
    EXPECT(fclose(fopen(file_for(step), "w")) == 0);
}

static void compute_until(const char *step)
{
    while (access(file_for(step), F_OK) != 0)
        usleep(2000);
}

static void receive_pattern(int size, int seed)
{
    uint8_t *bytes = pattern_new((size_t)size, -1);
    MPI_Recv(bytes, size, MPI_BYTE, sender, 0, comm, MPI_STATUS_IGNORE);
    EXPECT(has_pattern(bytes, (size_t)size, seed));
    free(bytes);
}

static void first_send(void)
{
    if (rank == sender) {
        compute_until("away");
        MPI_Send(pattern_new(8, 1), 8, MPI_BYTE, last, 0, comm);
        announce("sent");
    } else if (rank == last) {
        announce("away");
        compute_until("sent");
        receive_pattern(8, 1);
    } else {
        compute_until("sent");
    }
}

static void send_and_leave(int messages, int size)
{
    MPI_Request *requests = malloc((size_t)messages * sizeof *requests);
    for (int i = 0; i < messages && rank == sender; i++)
        MPI_Isend(pattern_new((size_t)size, i), size, MPI_BYTE, last, 0, comm, &requests[i]);
    for (int i = 0; i < messages && rank == last; i++)
        receive_pattern(size, i);
    if (rank == last)
        announce("received");
    compute_until("received");
    for (int i = 0; i < messages && rank == sender; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    free(requests);
}

static void first_isend(void)
{
    send_and_leave(1, 8);
}

static void burst(void)
{
    MPI_Barrier(comm);
    send_and_leave(8, 8);
}

static void more_than_a_socket_holds(void)
{
    send_and_leave(1500, 16000);
}

static void derived_type(void)
{
    enum { MESSAGES = 8, BYTES = 100 };
    MPI_Datatype every_other;
    MPI_Request requests[MESSAGES];
    uint8_t *bytes = pattern_new(2 * BYTES, 1), got[BYTES];
    MPI_Type_vector(BYTES, 1, 2, MPI_BYTE, &every_other);
    MPI_Type_commit(&every_other);
    for (int i = 0; i < MESSAGES && rank == sender; i++)
        MPI_Isend(bytes, 1, every_other, last, 0, comm, &requests[i]);
    for (int i = 0; i < MESSAGES && rank == last; i++) {
        MPI_Recv(got, BYTES, MPI_BYTE, sender, 0, comm, MPI_STATUS_IGNORE);
        for (int j = 0; j < BYTES; j++)
            EXPECT(got[j] == bytes[2 * j]);
    }
    if (rank == last)
        announce("received");
    compute_until("received");
    for (int i = 0; i < MESSAGES && rank == sender; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    MPI_Type_free(&every_other);
}

/* Every rank's first message goes to the last at once. */
static void many_callers(void)
{
    char step[32];
    if (rank == last)
        announce("away");
    compute_until("away");
    if (rank != last) {
        MPI_Send(&rank, 1, MPI_INT, last, 0, comm);
        snprintf(step, sizeof step, "sent%d", rank);
        announce(step);
    }
    for (int caller = 0; caller < last; caller++) {
        snprintf(step, sizeof step, "sent%d", caller);
        compute_until(step);
    }
    for (int caller = 0, value; caller < last && rank == last; caller++) {
        MPI_Recv(&value, 1, MPI_INT, caller, 0, comm, MPI_STATUS_IGNORE);
        EXPECT(value == caller);
    }
}

/* The test connects its strangers meanwhile. */
static void among_strangers(void)
{
    if (rank == last)
        announce("listening");
    compute_until("crowded");
    first_send();
}

/* A child that ends by exit runs the library's exit handlers, without its threads. */
static void after_a_fork(void)
{
    int status;
    pid_t child = fork();
    if (child == 0)
        exit(7);
    EXPECT(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7);
    first_isend();
}

/* A thread that did not block the signal would die of it, with the process. */
static void signals_stay_with_the_program(void)
{
    sigset_t set;
    int number;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    EXPECT(sigprocmask(SIG_BLOCK, &set, NULL) == 0 && kill(getpid(), SIGUSR2) == 0);
    first_send();
    EXPECT(sigwait(&set, &number) == 0);
}

/* The test takes the last rank's host away, and then lets the sender go on. */
static void unreachable(void)
{
    MPI_Request request;
    if (rank == last)
        announce("listening");
    compute_until(rank == sender ? "cut" : "never");
    MPI_Isend(&rank, 1, MPI_INT, last, 0, comm, &request);
    compute_until("return");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The rest need MPIR_CVAR_ASYNC_PROGRESS. Their ranks watch a buffer fill. */
static void await_byte(const volatile uint8_t *byte, uint8_t value)
{
    while (*byte != value)
        usleep(2000);
}

static void large_message(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    uint8_t *bytes = pattern_new(LARGE, rank == sender);
    if (rank == sender)
        MPI_Isend(bytes, LARGE, MPI_BYTE, last, 0, comm, &request);
    if (rank == last) {
        MPI_Irecv(bytes, LARGE, MPI_BYTE, sender, 0, comm, &request);
        await_byte(bytes + LARGE - 1, pattern_byte(LARGE - 1, 1));
        announce("received");
    }
    compute_until("received");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(rank != last || has_pattern(bytes, LARGE, 1));
}

static void large_allreduce(void)
{
    MPI_Request request;
    uint8_t *ones = memset(pattern_new(LARGE, 0), 1, LARGE), *sums = calloc(LARGE, 1);
    MPI_Iallreduce(ones, sums, LARGE, MPI_UINT8_T, MPI_SUM, comm, &request);
    for (int i = 0; i < LARGE; i++)
        await_byte(sums + i, (uint8_t)(last + 1));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    free(sums);
}

static void passive_target(void)
{
    int cell = rank, got = -1;
    MPI_Win window;
    MPI_Win_create(&cell, sizeof cell, sizeof cell, MPI_INFO_NULL, comm, &window);
    if (rank == last)
        announce("away");
    compute_until("away");
    if (rank == sender) {
        MPI_Win_lock(MPI_LOCK_SHARED, last, 0, window);
        MPI_Get(&got, 1, MPI_INT, last, 0, 1, MPI_INT, window);
        MPI_Win_unlock(last, window);
        EXPECT(got == last);
        announce("got");
    }
    compute_until("got");
    MPI_Win_free(&window);
}

/* Prints the name of each of the library's threads, and how often it has gone to sleep. */
static void print_sleeps(void)
{
    DIR *tasks = opendir("/proc/self/task");
    EXPECT(tasks != NULL);
    for (struct dirent *task; (task = readdir(tasks));) {
        char path[300], line[256], name[32] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/status", task->d_name);
        FILE *status = fopen(path, "r");
        while (status && fgets(line, sizeof line, status)) {
            sscanf(line, "Name: empich-%31s", name);
            if (name[0] && strncmp(line, "voluntary_ctxt_switches:", 24) == 0)
                printf("%s slept %ld\n", name, strtol(line + 24, NULL, 10));
        }
        if (status)
            fclose(status);
    }
    closedir(tasks);
}

static void idle(void)
{
    usleep(100000);
    print_sleeps();
    usleep(500000);
    print_sleeps();
}

static void sleeps(void)
{
    for (int i = 0; i < 2000; i++)
        MPI_Sendrecv_replace(&(int){0}, 1, MPI_INT, last - rank, 0, last - rank, 0, comm,
                             MPI_STATUS_IGNORE);
    idle();
}

#define CASE(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }

static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {CASE(first_send),
             CASE(first_isend),
             CASE(burst),
             CASE(more_than_a_socket_holds),
             CASE(derived_type),
             CASE(many_callers),
             CASE(among_strangers),
             CASE(after_a_fork),
             CASE(signals_stay_with_the_program),
             CASE(unreachable),
             CASE(large_message),
             CASE(large_allreduce),
             CASE(passive_target),
             CASE(idle),
             CASE(sleeps)};

static void run_case(const char *name)
{
    round_number++;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &last);
    last--;
    sender = last - 1;
    size_t i = 0;
    while (strcmp(cases[i].name, name) != 0)
        EXPECT(++i < sizeof cases / sizeof *cases);
    cases[i].run();
}

int main(int argc, char **argv)
{
    /* More than a thread's stack, out of which the C library takes it. */
    static _Thread_local volatile char large_variable[1 << 20];
    EXPECT(argc > 1 && large_variable[0] == 0);
    if (argc == 2) {
        MPI_Init(NULL, NULL);
        comm = MPI_COMM_WORLD;
        run_case(argv[1]);
        MPI_Finalize();
    }
    while (argc == 3 && round_number < strtol(argv[2], NULL, 10)) {
        MPI_Session session;
        comm = start_session(&session);
        run_case(argv[1]);
        MPI_Comm_free(&comm);
        MPI_Session_finalize(&session);
    }
    print_sleeps();
    if (rank == 0)
        puts("done");
    return 0;
}
