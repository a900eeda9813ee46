/* A failure's description, for the layers that know nothing of MPI. */
#ifndef EM_BASE_ERROR_H
#define EM_BASE_ERROR_H

#define EM_MUST_CHECK __attribute__((warn_unused_result))
#define EM_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

typedef struct {
    char text[1024]; /* the cause and the cure, with no final newline */
} em_error;

/* Fills `error` and returns -1, so that a caller can write `return em_fail(...)`. */
int em_fail(em_error *error, const char *format, ...) EM_PRINTF(2);

#endif
