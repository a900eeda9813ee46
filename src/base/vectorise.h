/* Marks for loops that should use the widest vectors the running CPU has. */
#ifndef EM_BASE_VECTORISE_H
#define EM_BASE_VECTORISE_H

/* Put EM_VECTORISED before a function that holds a simple loop. On x86-64, GCC builds it once per
 * vector width and the loader picks one. That choice runs before ThreadSanitizer's start-up, which
 * does not survive it. Clang vectorises at -O2 unasked, for the build's own target. */
#if defined(__clang__)
#define EM_VECTORISED
#elif defined(__x86_64__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define EM_VECTORISED                                                                              \
    __attribute__((optimize("O3"), target_clones("arch=x86-64-v4", "avx2", "default")))
#elif defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define EM_VECTORISED __attribute__((optimize("O3"), target_clones("avx512f", "avx2", "default")))
#else
#define EM_VECTORISED __attribute__((optimize("O3")))
#endif

/* Put before a loop whose element i depends on nothing else, so that it may work in place. Saying
 * so also leaves one path through the loop: ranks that alias different operands get the same bits.
 */
#ifdef __clang__
#define EM_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define EM_INDEPENDENT _Pragma("GCC ivdep")
#endif

/* For a typedef through which a loop reads a user's buffer, whatever its type and alignment. */
#define EM_UNALIGNED __attribute__((aligned(1), may_alias))

#endif
