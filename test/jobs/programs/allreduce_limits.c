/* Usage: allreduce_limits one COUNT    sums COUNT doubles in place, with the job's algorithm
 *        allreduce_limits each COUNT   the same with every algorithm
 *        allreduce_limits churn COUNT  creates, uses and frees COUNT communicators
 *        allreduce_limits tight KIB    calls in each form, with only KIB of address space to spare
 *        allreduce_limits forever 0    says "running", and sums until it is killed
 * Each rank prints how much its peak memory, shared pages included, grew meanwhile. */
#include "algorithms.h"

#include <sys/resource.h>

static void sum(double *values, MPI_Count count, MPI_Comm comm)
{
    int me = rank_in(comm), size = size_of(comm);
    for (MPI_Count i = 0; i < count; i++)
        values[i] = (double)(i + me);
    MPI_Allreduce_c(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, comm);
    bool is_right = true;
    for (MPI_Count i = 0; i < count; i++)
        is_right &= 2 * values[i] == (double)((2 * i + size - 1) * size);
    EXPECT(is_right);
}

/* Context ids are recycled, and so are the labels that are made of them. */
static void churn(long cycles)
{
    for (long i = 0; i < cycles; i++) {
        double values[20];
        MPI_Comm comm;
        use_algorithm(algorithms[i % COUNT_OF(algorithms)]);
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        sum(values, 1 + i % COUNT_OF(values), comm);
        MPI_Comm_free(&comm);
    }
}

static void near_address_limit(long spare_kib)
{
    enum { COUNT = 600000 };
    static double values[COUNT];
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_DOUBLE, 0, 2 * sizeof(double), &spaced);
    MPI_Type_commit(&spaced);
    rlim_t limit = (rlim_t)(status_kib("VmSize:") + spare_kib) * 1024;
    EXPECT(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}) == 0);
    for (int i = 0; i < COUNT_OF(algorithms); i++) {
        use_algorithm(algorithms[i]);
        allreduce_as((form)(i % FORM_COUNT), MPI_IN_PLACE, values, COUNT, MPI_DOUBLE, MPI_SUM,
                     MPI_COMM_WORLD);
    }
    MPI_Bcast(values, COUNT / 2, spaced, 0, MPI_COMM_WORLD);
    sum(values, COUNT, MPI_COMM_WORLD);
    MPI_Type_free(&spaced);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    EXPECT(argc == 3);
    const char *mode = argv[1];
    long count = strtol(argv[2], NULL, 10);
    size_t bytes = (size_t)(count + 100000) * sizeof(double);
    double *values = memset(malloc(bytes), 1, bytes);
    sum(values, 100000, MPI_COMM_WORLD);
    if (strcmp(mode, "churn") == 0)
        churn(100);
    long before = status_kib("VmHWM:");

    if (strcmp(mode, "one") == 0)
        sum(values, count, MPI_COMM_WORLD);
    for (int i = 0; strcmp(mode, "each") == 0 && i < COUNT_OF(algorithms); i++) {
        use_algorithm(algorithms[i]);
        sum(values, count, MPI_COMM_WORLD);
    }
    if (strcmp(mode, "churn") == 0)
        churn(count);
    if (strcmp(mode, "tight") == 0)
        near_address_limit(count);
    if (strcmp(mode, "forever") == 0) {
        puts("running");
        fflush(stdout);
        for (;;)
            sum(values, 100000, MPI_COMM_WORLD);
    }
    printf("grew %ld KiB\n", status_kib("VmHWM:") - before);
    free(values);
    return MPI_Finalize();
}
