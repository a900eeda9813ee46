/* One step of a random program: what it is given, its memory, and how it reports a failure. */
#ifndef EM_RANDOM_STEP_H
#define EM_RANDOM_STEP_H

#include <mpi.h>
#include <stddef.h>

#include "dice.h"

enum { MOST_THREADS = 4 };

struct step {
    const struct communicator *comm;
    struct dice shared; /* the same on every rank */
    struct dice own;    /* this rank's alone */
    const char *only;   /* the one collective to call, or NULL for any */
};

/* The kinds of step. */
void collectives(struct step *step);
void messages(struct step *step);
void shift(struct step *step);
void partitioned(struct step *step);
void one_sided(struct step *step);

/* Makes an MPI error, a crash or a step that never ends say where the program is. */
void report_failures(int seconds_per_step);
void report_errors_of(MPI_Win window);

void step_begin(long seed, int thread, int number);
void step_end(void);

/* Adds to what a failure will say about this step. */
void describe(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define EXPECT(actual, expected) expect_equal(#actual, actual, expected)
void expect_equal(const char *what, long actual, long expected);

/* Zeroed memory, which step_end frees. */
#define NEW(type, count) ((type *)step_allocate(sizeof(type) * (size_t)(count)))
void *step_allocate(size_t bytes);

/* Returns `type`, and frees it at step_end or, if that comes first, at step_free_types. */
MPI_Datatype step_own_type(MPI_Datatype type);
void step_free_types(void);

/* Completes the requests, through one of MPI's several ways. Statuses may be MPI_STATUSES_IGNORE.
 */
void complete(struct dice *dice, int count, MPI_Request *requests, MPI_Status *statuses);

#endif
