/* For programs that hold many cases, and run the one that their argument names, or else all. */
#ifndef EM_TEST_CASES_H
#define EM_TEST_CASES_H

#include "pattern.h"

#define RUN_CASE(name) (argc == 1 || strcmp(argv[1], #name) == 0 ? name() : (void)0)

static inline int class_of(int code)
{
    int error_class;
    MPI_Error_class(code, &error_class);
    return error_class;
}

#endif
