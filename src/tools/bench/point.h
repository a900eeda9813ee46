/* One benchmark point: a case at one size, with its buffers, known data and timing.
 *
 * Everything in this folder is plain MPI, so the same code times any MPI library. All calls
 * that communicate are collective, and an MPI error or a lack of memory ends the job. */
#ifndef EM_TOOLS_BENCH_POINT_H
#define EM_TOOLS_BENCH_POINT_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct em_point em_point;

/* Who talks to whom. A case is left out of a job that has no such ranks. */
typedef enum {
    EM_PARTNERS_ALL,        /* a collective */
    EM_PARTNERS_OTHER_HOST, /* rank 0 and one on another host, if there is another host */
    EM_PARTNERS_SAME_HOST,  /* rank 0 and one on its host */
    EM_PARTNERS_HALVES,     /* each rank of the lower half and one of the upper half */
} em_partners;

typedef struct {
    const char *name;
    const char *summary;
    em_partners partners;
    bool reduces;      /* timed for each type and operation asked for */
    bool sizeless;     /* timed once, whatever the sizes */
    bool threaded;     /* needs MPI_THREAD_MULTIPLE */
    bool overlaps;     /* timed alone, and then while the ranks compute for as long */
    bool only_by_name; /* not among the default cases */
    void (*prepare)(em_point *point);
    void (*run)(em_point *point, long iterations);
    bool (*check)(em_point *point);   /* whether this rank holds what the last call should leave */
    void (*release)(em_point *point); /* frees `state`; may be NULL */
} em_case;

/* Each list ends with a case that has no name. */
extern const em_case em_cases_pairs[];
extern const em_case em_cases_collective[];
extern const em_case em_cases_one_sided[];
extern const em_case em_cases_overlap[];

/* These need libempich, so builds for other MPI libraries lack them. */
extern const em_case em_cases_private[] __attribute__((weak));
extern const em_case em_cases_shares[] __attribute__((weak));
extern const em_case em_cases_bfv[] __attribute__((weak));

typedef enum { EM_DOUBLE, EM_FLOAT, EM_INT, EM_INT64, EM_BYTE } em_element;
typedef enum { EM_SUM, EM_MAX, EM_PROD, EM_BXOR } em_operation;

/* The names that users may give, in the order of the enums, each list ending with NULL. */
extern const char *const em_element_names[];
extern const char *const em_operation_names[];

/* The root of every collective that has one. */
enum { EM_ROOT = 0 };

/* Known data repeats after this many elements. It is prime, so that a block delivered to the wrong
 * place does not match. */
enum { EM_PERIOD = 1021 };

struct em_point {
    /* Set by the caller. */
    const em_case *kind;
    MPI_Comm comm;
    size_t bytes;
    em_element element;
    em_operation operation;

    /* Set before prepare(). */
    int rank, ranks;
    int peer; /* MPI_PROC_NULL on a rank that takes no part in this case */
    bool sends_first;

    /* Set by prepare(); whatever it creates here is freed with the point. */
    MPI_Datatype type;
    MPI_Op op;
    size_t element_size;
    int count;    /* elements in one message or block */
    int messages; /* what one iteration's time is divided by */
    char *send, *receive;
    size_t send_bytes, receive_bytes;
    int *counts, *offsets, *byte_offsets; /* of each rank's share */
    MPI_Datatype *types;
    MPI_Datatype layout;
    MPI_Request request;
    MPI_Win window;
    void *state; /* a case's own */

    double compute_seconds; /* in each iteration of a case that overlaps */
    long iterations_done;
    char expected[EM_PERIOD * sizeof(double)];
};

typedef struct {
    double median, fastest, slowest; /* seconds per call or message, on the slowest rank */
    double hidden; /* the share of a call's time that computing hides, in a case that overlaps */
    int samples;
    bool correct;
} em_timing;

/* Times `point` for about `seconds`, and at least three calls, then checks the result. Every rank
 * gets the same timing. Returns false if the case cannot run in this job or on this type. */
bool em_point_measure(em_point *point, double seconds, em_timing *timing);

/* The largest `value` of any rank, on every rank. */
double em_job_maximum(MPI_Comm comm, double value);

/* Where a rank runs. Hosts are numbered in the order of their first ranks. */
typedef struct {
    int host, hosts;
    int rank_on_host, most_ranks_on_host;
} em_location;

em_location em_job_locate(MPI_Comm comm);

/* For prepare(): sets the type and the operation, and `count` to the elements in one of `blocks`
 * equal shares of the point's bytes, rounded up. */
void em_point_set_element(em_point *point, em_element element, int blocks);

/* For prepare(): allocates `send`, holding this rank's known data, and a zeroed `receive`. */
void em_point_allocate(em_point *point, size_t send_elements, size_t receive_elements);

/* For prepare(): sets the arrays that describe a share of `count` elements for each rank. */
void em_point_describe_shares(em_point *point);

/* For check(): expect `times` the known data of `rank`, or the reduction of the first `ranks`. */
void em_point_expect_rank(em_point *point, int rank, long times);
void em_point_expect_reduction(em_point *point, int ranks);

/* Whether `count` elements of `receive`, from `at`, equal the expected ones from `first`. */
bool em_point_holds(const em_point *point, size_t at, size_t first, size_t count);

#endif
