#include "step.h"

#include <execinfo.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct owned {
    struct owned *next;
    void *memory;
    MPI_Datatype type;
};

static char descriptions[MOST_THREADS][4096];
static _Thread_local char *description = descriptions[0];
static _Thread_local struct owned *owned;
static int world_rank, patience;

static void print(const char *text)
{
    if (write(STDERR_FILENO, text, strlen(text)) < 0)
        _exit(1);
}

static void on_signal(int number)
{
    print(number == SIGALRM ? "FAILED: a step does not end\n" : "FAILED: a crash\n");
    for (int thread = 0; thread < MOST_THREADS; thread++)
        print(descriptions[thread]);
    void *calls[32];
    backtrace_symbols_fd(calls, backtrace(calls, COUNT(calls)), STDERR_FILENO);
    _exit(1);
}

static void on_error(void *object, int *code, ...)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    (void)object;
    MPI_Error_string(*code, text, &length);
    fail("%s", text);
}

void report_failures(int seconds_per_step)
{
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler((MPI_Comm_errhandler_function *)on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    patience = seconds_per_step;
    struct sigaction action = {.sa_handler = on_signal};
    sigaction(SIGALRM, &action, NULL);
    sigaction(SIGABRT, &action, NULL);
#ifndef __SANITIZE_ADDRESS__ /* which explains these itself, and then aborts */
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
    sigaction(SIGFPE, &action, NULL);
#endif
}

void report_errors_of(MPI_Win window)
{
    MPI_Errhandler handler;
    MPI_Win_create_errhandler((MPI_Win_errhandler_function *)on_error, &handler);
    MPI_Win_set_errhandler(window, handler);
    MPI_Errhandler_free(&handler);
}

void describe(const char *format, ...)
{
    size_t used = strlen(description), room = sizeof descriptions[0] - used;
    char line[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    snprintf(description + used, room, "  %s\n", line);
}

void fail(const char *format, ...)
{
    char cause[MPI_MAX_ERROR_STRING + 200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    fprintf(stderr, "FAILED: %s\n%s", cause, description);
    _exit(1);
}

void expect_equal(const char *what, long actual, long expected)
{
    if (actual != expected)
        fail("%s is %ld, not %ld", what, actual, expected);
}

static struct owned *own(void *memory, MPI_Datatype type)
{
    struct owned *item = malloc(sizeof *item);
    if (!item)
        fail("out of memory");
    *item = (struct owned){owned, memory, type};
    return owned = item;
}

void *step_allocate(size_t bytes)
{
    void *memory = calloc(1, bytes ? bytes : 1);
    if (!memory)
        fail("out of memory");
    return own(memory, MPI_DATATYPE_NULL)->memory;
}

MPI_Datatype step_own_type(MPI_Datatype type)
{
    return own(NULL, type)->type;
}

void step_free_types(void)
{
    for (struct owned *item = owned; item; item = item->next)
        if (item->type != MPI_DATATYPE_NULL)
            MPI_Type_free(&item->type);
}

void step_begin(long seed, int thread, int number)
{
    description = descriptions[thread];
    description[0] = '\0';
    describe("seed %ld, step %d (thread %d of rank %d)", seed, number, thread, world_rank);
    alarm(patience);
}

void step_end(void)
{
    step_free_types();
    while (owned) {
        struct owned *item = owned;
        owned = item->next;
        free(item->memory);
        free(item);
    }
}
