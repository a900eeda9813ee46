/* A thread's floating-point mode. A program may round in another direction, trap, or flush
 * subnormals to zero, as -ffast-math makes it do. Unlike <fenv.h>, these cost little when it does
 * none of that. */
#ifndef EM_BASE_FLOAT_MODE_H
#define EM_BASE_FLOAT_MODE_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __x86_64__
typedef uint32_t em_float_mode;
#define EM_READ_FLOAT_MODE(mode) __asm__ volatile("stmxcsr %0" : "=m"(mode) : : "memory")
#define EM_WRITE_FLOAT_MODE(mode) __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory")
#define EM_DEFAULT_FLOAT_MODE 0x1f80
#define EM_PAST_EXCEPTIONS 0x3f /* flags in the same register */
#elif defined(__aarch64__)
typedef uint64_t em_float_mode;
#define EM_READ_FLOAT_MODE(mode) __asm__ volatile("mrs %0, fpcr" : "=r"(mode) : : "memory")
#define EM_WRITE_FLOAT_MODE(mode) __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory")
#define EM_DEFAULT_FLOAT_MODE 0
#define EM_PAST_EXCEPTIONS 0
#else /* the mode is left as it is */
typedef int em_float_mode;
#define EM_READ_FLOAT_MODE(mode) ((mode) = 0)
#define EM_WRITE_FLOAT_MODE(mode) ((void)(mode))
#define EM_DEFAULT_FLOAT_MODE 0
#define EM_PAST_EXCEPTIONS 0
#endif

static inline bool em_is_default_float_mode(em_float_mode mode)
{
    return (mode & ~EM_PAST_EXCEPTIONS) == EM_DEFAULT_FLOAT_MODE;
}

/* Rounds to nearest even, with subnormals and no traps. Returns the mode to restore. */
static inline em_float_mode em_use_default_float_mode(void)
{
    em_float_mode before, wanted = EM_DEFAULT_FLOAT_MODE;
    EM_READ_FLOAT_MODE(before);
    if (!em_is_default_float_mode(before))
        EM_WRITE_FLOAT_MODE(wanted);
    return before;
}

static inline void em_restore_float_mode(em_float_mode before)
{
    if (!em_is_default_float_mode(before))
        EM_WRITE_FLOAT_MODE(before);
}

#endif
