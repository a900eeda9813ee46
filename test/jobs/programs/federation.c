/* One party of a federation: federation ROSTER IDENTITY CASE [ARGUMENT]. The environment variables
 * BOUND, TIMEOUT and LANES give the info keys. Every rank prints each error that it gets. */
#include <empich.h>
#include <math.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "../../support/check.h"

enum { LONG_COUNT = 300007 };

static EMPICH_Federation federation;
static int party, parties, rank, ranks;
static int32_t numbers[LONG_COUNT], totals[LONG_COUNT];
static double reals[LONG_COUNT];

static bool report(int code)
{
    char text[MPI_MAX_ERROR_STRING];
    int size = 0, error_class = 0;
    if (code != MPI_SUCCESS) {
        MPI_Error_string(code, text, &size);
        MPI_Error_class(code, &error_class);
        printf("error %d: %s\n", error_class, text);
    }
    return code == MPI_SUCCESS;
}

static void expect(int code, int error_class, const char *words)
{
    char text[MPI_MAX_ERROR_STRING];
    int size = 0, found = 0;
    MPI_Error_string(code, text, &size);
    MPI_Error_class(code, &found);
    if (found != error_class || !strstr(text, words))
        fprintf(stderr, "class %d, not %d with '%s': %s\n", found, error_class, words, text);
    CHECK(found == error_class && strstr(text, words));
}

/* A sum that must be right unless it fails. */
static int add(int count, bool is_blocking)
{
    int all_ranks = 0;
    EMPICH_Federation_ranks(federation, MPI_ANY_SOURCE, &all_ranks);
    for (int i = 0; i < count; i++)
        numbers[i] = i;
    MPI_Request request;
    int code = is_blocking ? EMPICH_Allreduce(numbers, totals, count, MPI_INT, MPI_SUM, federation)
                           : EMPICH_Iallreduce(numbers, totals, count, MPI_INT, MPI_SUM, federation,
                                               &request);
    if (code == MPI_SUCCESS && !is_blocking)
        code = MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < count && code == MPI_SUCCESS; i++)
        CHECK(totals[i] == i * all_ranks);
    return code;
}

/* What every party refuses leaves the federation usable. */
static void refusals(void)
{
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Request request;
#define REDUCE(...) EMPICH_Allreduce(__VA_ARGS__, federation)
    expect(REDUCE(MPI_IN_PLACE, reals, 1, MPI_DOUBLE, MPI_SUM), MPI_ERR_ARG, "the info key bound");
    expect(REDUCE(numbers, totals, 1, MPI_INT, MPI_PROD), MPI_ERR_OP, "Use MPI_SUM");
    expect(REDUCE(numbers, totals, 1, MPI_INT, MPI_OP_NULL), MPI_ERR_OP, "Use MPI_SUM");
    expect(REDUCE(numbers, totals, 1, MPI_FLOAT, MPI_BXOR), MPI_ERR_OP, "not defined on float32");
    expect(REDUCE(numbers, totals, 1, pair, MPI_SUM), MPI_ERR_TYPE, "predefined");
    expect(REDUCE(numbers, totals, 1, MPI_LONG_DOUBLE, MPI_SUM), MPI_ERR_TYPE, "predefined");
    CHECK(add(LONG_COUNT, true) == MPI_SUCCESS);
    expect(REDUCE(numbers, totals, -1, MPI_INT, MPI_SUM), MPI_ERR_COUNT, "is -1");
    expect(REDUCE(numbers, numbers + 1, 2, MPI_INT, MPI_SUM), MPI_ERR_BUFFER, "overlap");
    expect(REDUCE(rank == ranks - 1 ? NULL : numbers, totals, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER,
           "NULL");
    expect(EMPICH_Iallreduce(numbers, totals, 1, MPI_INT, MPI_BAND, federation, &request),
           MPI_ERR_OP, "EMPICH_Iallreduce");
    CHECK(request == MPI_REQUEST_NULL);
    expect(EMPICH_Federation_set_bound(federation, NAN), MPI_ERR_ARG, "finite");
    EMPICH_Federation_set_bound(federation, 2e38);
    expect(REDUCE(numbers, totals, 1, MPI_FLOAT, MPI_SUM), MPI_ERR_ARG, "could overflow float32");
    expect(EMPICH_Federation_name(federation, parties, (char[EMPICH_MAX_PARTY_NAME]){0}),
           MPI_ERR_ARG, "no party");
    expect(EMPICH_Allreduce(numbers, totals, 1, MPI_INT, MPI_SUM, EMPICH_FEDERATION_NULL),
           MPI_ERR_ARG, "null");
    CHECK(add(LONG_COUNT, false) == MPI_SUCCESS);
    MPI_Type_free(&pair);
}

/* One value of one rank fails the call everywhere, and the buffers keep their data. */
static void outliers(void)
{
    const double values[] = {nextafter(10, 11), -1e300, NAN, INFINITY};
    const int counts[] = {1, 1000, LONG_COUNT, LONG_COUNT};
    bool is_culprit = party == 1 && rank == ranks - 1;
    EMPICH_Federation_set_bound(federation, 10);
    for (int i = 0; i < 4; i++) {
        for (int j = 0; j < counts[i]; j++)
            reals[j] = -10;
        reals[counts[i] - 1] = is_culprit ? values[i] : 10;
        MPI_Request request;
        CHECK(EMPICH_Iallreduce(MPI_IN_PLACE, reals, counts[i], MPI_DOUBLE, MPI_SUM, federation,
                                &request) == MPI_SUCCESS);
        expect(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_ARG,
               "1 of the parties' values is outside the bound 10");
        expect(REDUCE(MPI_IN_PLACE, reals, counts[i], MPI_DOUBLE, MPI_SUM), MPI_ERR_ARG,
               is_culprit ? "1 of them on this rank" : "0 of them on this rank");
        for (int j = 0; j < counts[i] - 1; j++)
            CHECK(reals[j] == -10);
    }
    float singles[2] = {11, -11};
    expect(REDUCE(MPI_IN_PLACE, singles, 2, MPI_FLOAT, MPI_SUM), MPI_ERR_ARG, "values are outside");
    CHECK(add(5, true) == MPI_SUCCESS);
}

/* The last party departs from the others' call. */
static int differ(const char *how)
{
    bool is_odd = party == parties - 1;
    EMPICH_Federation_set_bound(federation, is_odd && strcmp(how, "bound") == 0 ? 2 : 1);
    if (strcmp(how, "bound") == 0)
        return REDUCE(MPI_IN_PLACE, reals, 3, MPI_DOUBLE, MPI_SUM);
    if (!is_odd)
        return add(LONG_COUNT, true);
    if (strcmp(how, "leave") == 0)
        return EMPICH_Federation_leave(&federation);
    int count =
        strcmp(how, "count") == 0 ? 3 : LONG_COUNT - (strcmp(how, "rank") == 0 && rank == 1);
    MPI_Datatype type = strcmp(how, "type") == 0 ? MPI_UNSIGNED : MPI_INT;
    MPI_Op op = strcmp(how, "op") == 0        ? MPI_BXOR
                : strcmp(how, "refusal") == 0 ? MPI_PROD
                                              : MPI_SUM;
    return REDUCE(numbers, totals, count, type, op);
}

/* Sums until one fails. The argument says how the last party ends, if it does. */
static void endure(const char *ending, bool is_blocking)
{
    for (int round = 0; report(add(round % 2 ? 2 : LONG_COUNT, is_blocking)); round++) {
        if (round == 3 && party == parties - 1 && strcmp(ending, "kill") == 0)
            ualarm(500, 0);
        if (round == 3 && party == parties - 1 && strcmp(ending, "exit") == 0) {
            MPI_Finalize();
            exit(0);
        }
        if (round == 3 && rank == 0)
            printf("running\n");
    }
    CHECK(add(1, true) != MPI_SUCCESS);
}

/* Any party may wait on another party's rank that waits on it in MPI. */
static void be_slow(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (ranks > 1 && rank == 0)
        MPI_Isend(reals, LONG_COUNT, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, &request);
    if (ranks > 1 && rank == 1)
        MPI_Recv(reals, LONG_COUNT, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (party == parties - 1)
        sleep(4);
    CHECK(add(LONG_COUNT, true) == MPI_SUCCESS);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* For the tests of secrecy: each party's values are all the same. */
static void add_constants(void)
{
    const int counts[] = {1000, 1000, 100000, 100000};
    EMPICH_Federation_set_bound(federation, 100);
    for (int call = 0; call < 12; call++) {
        int32_t value = party + 1;
        if (call / 4 == 2)
            memcpy(&value, &(float){(float)value}, sizeof value);
        for (int i = 0; i < counts[call % 4]; i++)
            numbers[i] = value;
        CHECK(REDUCE(numbers, totals, counts[call % 4], call / 4 == 2 ? MPI_FLOAT : MPI_INT,
                     call / 4 == 1 ? MPI_BXOR : MPI_SUM) == MPI_SUCCESS);
    }
    memcpy(numbers, &(float){party == 1 ? NAN : 0}, sizeof(float));
    expect(REDUCE(numbers, totals, 1000, MPI_FLOAT, MPI_SUM), MPI_ERR_ARG, "outside the bound");

    /* Bob has another bound. */
    memset(numbers, 0, sizeof numbers);
    EMPICH_Federation_set_bound(federation, party == 1 ? 4 : 1);
    CHECK(REDUCE(numbers, totals, 1000, MPI_FLOAT, MPI_SUM) != MPI_SUCCESS);
}

static void add_one_outlier(void)
{
    EMPICH_Federation_set_bound(federation, 1);
    reals[0] = party == 1 && rank == 0 ? NAN : 0;
    report(REDUCE(MPI_IN_PLACE, reals, LONG_COUNT, MPI_DOUBLE, MPI_SUM));
}

static void add_64_mib(void)
{
    static int32_t zeroes[16 << 20];
    report(REDUCE(MPI_IN_PLACE, zeroes, 16 << 20, MPI_INT, MPI_SUM));
}

static bool join(char **argv, MPI_Comm comm)
{
    const char *keys[][2] = {{"BOUND", "bound"}, {"TIMEOUT", "timeout"}, {"LANES", "lanes"}};
    MPI_Info info;
    MPI_Info_create(&info);
    for (int i = 0; i < 3; i++)
        if (getenv(keys[i][0]))
            MPI_Info_set(info, keys[i][1], getenv(keys[i][0]));
    bool has_joined = report(EMPICH_Federation_join(comm, argv[1], argv[2], info, &federation));
    MPI_Info_free(&info);
    CHECK(has_joined == (federation != EMPICH_FEDERATION_NULL));
    if (has_joined)
        EMPICH_Federation_party(federation, &party, &parties);
    return has_joined;
}

static int handled;

static void count_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm;
    (void)code;
    handled++;
}

/* Errors follow a handler that is set after the join, and outlive the communicator. */
static void follow_the_handler(char **argv)
{
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    CHECK(EMPICH_Federation_leave(&federation) == MPI_SUCCESS && join(argv, comm));
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
    CHECK(REDUCE(numbers, totals, -1, MPI_INT, MPI_SUM) != MPI_SUCCESS && handled == 1);
    MPI_Comm_free(&comm);
    CHECK(REDUCE(numbers, totals, -1, MPI_INT, MPI_SUM) != MPI_SUCCESS && handled == 2);
    CHECK(add(3, true) == MPI_SUCCESS);
}

/* Each party waits for another of two federations first. */
static void wait_crosswise(char **argv)
{
    EMPICH_Federation first = federation;
    CHECK(join(argv, MPI_COMM_WORLD));
    int sums[] = {rank == 0, 2 * (rank == 0)};
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++)
        CHECK(EMPICH_Iallreduce(MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, i ? federation : first,
                                &requests[i]) == MPI_SUCCESS);
    for (int i = 0; i < 2; i++)
        CHECK(MPI_Wait(&requests[(party + i) % 2], MPI_STATUS_IGNORE) == MPI_SUCCESS);
    CHECK(sums[0] == parties && sums[1] == 2 * parties);
    CHECK(EMPICH_Federation_leave(&first) == MPI_SUCCESS);
}

static void run(char **argv)
{
    const char *name = argv[3];
    if (strcmp(name, "add") == 0) {
        report(add(LONG_COUNT, true));
    } else if (strcmp(name, "refusals") == 0) {
        refusals();
        outliers();
        follow_the_handler(argv);
    } else if (strcmp(name, "differ") == 0) {
        for (char **how = argv + 4; *how; how++) {
            if (rank == 0)
                printf("%s: ", *how);
            int code = differ(*how);
            CHECK(rank == 0 ? !report(code) : code != MPI_SUCCESS);
            CHECK(!federation || add(1, true) != MPI_SUCCESS);
            CHECK(!federation || EMPICH_Federation_leave(&federation) == MPI_SUCCESS);
            CHECK(join(argv, MPI_COMM_WORLD));
        }
    } else if (strcmp(name, "endure") == 0) {
        endure(argv[4], party % 2 == 0);
    } else if (strcmp(name, "crosswise") == 0) {
        wait_crosswise(argv);
    } else if (strcmp(name, "outlier") == 0) {
        add_one_outlier();
    } else if (strcmp(name, "large") == 0) {
        add_64_mib();
    } else if (strcmp(name, "slow") == 0) {
        be_slow();
    } else {
        CHECK(strcmp(name, "constants") == 0);
        add_constants();
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    static char line[4096]; /* so that the ranks' lines do not mix */
    setvbuf(stdout, line, _IOLBF, sizeof line);
    if (!getenv("FATAL"))
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (join(argv, MPI_COMM_WORLD)) {
        run(argv);
        if (report(EMPICH_Federation_leave(&federation)) && rank == 0)
            printf("done\n");
    }
    MPI_Finalize();
    return 0;
}
