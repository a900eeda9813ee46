/* Every form of reading and writing a file, behind one signature. */
#ifndef EM_TEST_FILE_FORMS_H
#define EM_TEST_FILE_FORMS_H

#include <mpi.h>
#include <stdbool.h>

typedef enum {
    ALL,
    SPLIT_ALL,
    NONBLOCKING_ALL,
    BLOCKING,
    NONBLOCKING,
    SHARED, /* these and the rest use the shared pointer */
    NONBLOCKING_SHARED,
    ORDERED,
    SPLIT_ORDERED,
    FORMS
} form;

static inline bool is_collective(form how)
{
    return how <= NONBLOCKING_ALL || how >= ORDERED;
}

#define DEFINE_ACCESS(verb)                                                                        \
    static inline int verb##_as(form how, MPI_File file, void *data, MPI_Count count,              \
                                MPI_Datatype type, MPI_Status *status)                             \
    {                                                                                              \
        MPI_Request request = MPI_REQUEST_NULL;                                                    \
        int error;                                                                                 \
        switch (how) {                                                                             \
        case ALL:                                                                                  \
            return MPI_File_##verb##_all_c(file, data, count, type, status);                       \
        case BLOCKING:                                                                             \
            return MPI_File_##verb##_c(file, data, count, type, status);                           \
        case SHARED:                                                                               \
            return MPI_File_##verb##_shared_c(file, data, count, type, status);                    \
        case ORDERED:                                                                              \
            return MPI_File_##verb##_ordered_c(file, data, count, type, status);                   \
        case SPLIT_ALL:                                                                            \
            error = MPI_File_##verb##_all_begin_c(file, data, count, type);                        \
            MPI_File_##verb##_all_end(file, data, status);                                         \
            return error;                                                                          \
        case SPLIT_ORDERED:                                                                        \
            error = MPI_File_##verb##_ordered_begin_c(file, data, count, type);                    \
            MPI_File_##verb##_ordered_end(file, data, status);                                     \
            return error;                                                                          \
        case NONBLOCKING_ALL:                                                                      \
            error = MPI_File_i##verb##_all_c(file, data, count, type, &request);                   \
            break;                                                                                 \
        case NONBLOCKING:                                                                          \
            error = MPI_File_i##verb##_c(file, data, count, type, &request);                       \
            break;                                                                                 \
        default:                                                                                   \
            error = MPI_File_i##verb##_shared_c(file, data, count, type, &request);                \
        }                                                                                          \
        int later_error = MPI_Wait(&request, status);                                              \
        return error != MPI_SUCCESS ? error : later_error;                                         \
    }

DEFINE_ACCESS(read)
DEFINE_ACCESS(write)

#endif
