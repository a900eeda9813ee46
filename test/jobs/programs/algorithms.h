/* For programs that try every allreduce algorithm and form of call in one job. */
#ifndef EM_TEST_ALGORITHMS_H
#define EM_TEST_ALGORITHMS_H

#include "pattern.h"

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

static const char *const algorithms[] = {"auto",  "rd",   "sl-rd", "sl-a",  "rs",
                                         "sl-rs", "ring", "ml-rd", "ml-rs", "ml-ring"};

static inline void write_setting(const char *name, const char *value)
{
    int provided, index, length;
    MPI_T_cvar_handle handle;
    EXPECT(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided) == MPI_SUCCESS);
    EXPECT(MPI_T_cvar_get_index(name, &index) == MPI_SUCCESS);
    EXPECT(MPI_T_cvar_handle_alloc(index, NULL, &handle, &length) == MPI_SUCCESS);
    EXPECT(MPI_T_cvar_write(handle, value) == MPI_SUCCESS);
    MPI_T_cvar_handle_free(&handle);
}

static inline void use_algorithm(const char *name)
{
    write_setting("MPIR_CVAR_ENCRYPT_ALLREDUCE", name);
}

/* A counter's growth since the first call for it, which must come after use_algorithm. */
typedef struct {
    const char *name;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
} counter;

static inline long long read_counter(counter *it)
{
    if (!it->session) {
        int index, count;
        EXPECT(MPI_T_pvar_get_index(it->name, MPI_T_PVAR_CLASS_COUNTER, &index) == MPI_SUCCESS);
        MPI_T_pvar_session_create(&it->session);
        MPI_T_pvar_handle_alloc(it->session, index, NULL, &it->handle, &count);
    }
    unsigned long long value;
    EXPECT(MPI_T_pvar_read(it->session, it->handle, &value) == MPI_SUCCESS);
    return (long long)value;
}

typedef enum { BLOCKING, LARGE_COUNT, NONBLOCKING, PERSISTENT, FORM_COUNT } form;

static inline void finish_call(form how, MPI_Request *request)
{
    if (how == PERSISTENT)
        MPI_Start(request);
    MPI_Wait(request, MPI_STATUS_IGNORE);
    if (how == PERSISTENT)
        MPI_Request_free(request);
}

/* CALL_AS(how, Bcast, Ibcast, arguments...) makes a whole call. LARGE_COUNT counts as BLOCKING. */
#define CALL_AS(how, name, nonblocking_name, ...)                                                  \
    do {                                                                                           \
        MPI_Request request_ = MPI_REQUEST_NULL;                                                   \
        if ((how) == NONBLOCKING)                                                                  \
            MPI_##nonblocking_name(__VA_ARGS__, &request_);                                        \
        else if ((how) == PERSISTENT)                                                              \
            MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request_);                              \
        else                                                                                       \
            MPI_##name(__VA_ARGS__);                                                               \
        finish_call(how, &request_);                                                               \
    } while (0)

/* The same, for a collective whose large-count form takes the same arguments. */
#define CALL_IN_ANY_FORM(how, name, nonblocking_name, ...)                                         \
    do {                                                                                           \
        if ((how) == LARGE_COUNT)                                                                  \
            MPI_##name##_c(__VA_ARGS__);                                                           \
        else                                                                                       \
            CALL_AS(how, name, nonblocking_name, __VA_ARGS__);                                     \
    } while (0)

static inline void allreduce_as(form how, const void *in, void *out, int count, MPI_Datatype type,
                                MPI_Op op, MPI_Comm comm)
{
    CALL_IN_ANY_FORM(how, Allreduce, Iallreduce, in, out, count, type, op, comm);
}

static inline int rank_in(MPI_Comm comm)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    return rank;
}

static inline int size_of(MPI_Comm comm)
{
    int size;
    MPI_Comm_size(comm, &size);
    return size;
}

/* SplitMix64: any rank can work out any other's input. */
static inline uint64_t scramble(uint64_t x)
{
    x += 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return x ^ x >> 31;
}

static inline int say_done(void)
{
    if (rank_in(MPI_COMM_WORLD) == 0)
        puts("done");
    return MPI_Finalize();
}

#endif
