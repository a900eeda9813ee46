/* Functions of MPICH 4.3 and 5 that packages built for them import. Our mpi.h is that of MPI 4.1,
 * and does not declare them. */
#ifndef EM_MPID_NEWER_FUNCTIONS_H
#define EM_MPID_NEWER_FUNCTIONS_H

/* Starts the definition of a function and of its twin for profiling tools, PNAME. */
#define EM_NEWER_FUNCTION(result, name, ...)                                                       \
    MPICH_API_PUBLIC result P##name(__VA_ARGS__);                                                  \
    MPICH_API_PUBLIC result name(__VA_ARGS__) __attribute__((weak, alias("P" #name)));             \
    result P##name(__VA_ARGS__)

#endif
