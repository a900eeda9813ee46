/* For the programs that test secret sharing. They run as PROGRAM ROSTER IDENTITY CASE
 * [KEY=VALUE]... where the pairs are info keys. All parties make up the same data from one seed. */
#ifndef EM_TEST_SHARES_H
#define EM_TEST_SHARES_H

#include <empich.h>

#include "cases.h"

static EMPICH_Federation federation;
static MPI_Info info;
static int party, parties, rank, ranks;
static uint64_t random_state = 1;

#define RUN_SHARES_CASE(name) (strstr(argv[3], #name) ? name() : (void)0)

static inline void join(int argc, char **argv)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Info_create(&info);
    for (int i = 4; i < argc; i++) {
        char *value = strchr(argv[i], '=');
        *value = '\0';
        MPI_Info_set(info, argv[i], value + 1);
    }
    EMPICH_Federation_join(MPI_COMM_WORLD, argv[1], argv[2], info, &federation);
    EMPICH_Federation_party(federation, &party, &parties);
}

static inline int leave(void)
{
    if (federation)
        EMPICH_Federation_leave(&federation);
    MPI_Info_free(&info);
    MPI_Finalize();
    if (rank == 0)
        puts("done");
    return 0;
}

static inline long setting(const char *key, long otherwise)
{
    char value[32];
    int room = sizeof value, is_set = 0;
    MPI_Info_get_string(info, key, &room, value, &is_set);
    return is_set ? strtol(value, NULL, 10) : otherwise;
}

/* Knuth's linear congruential generator, of which only the high halves are good. */
static inline uint64_t random_word(void)
{
    uint64_t word = 0;
    for (int half = 0; half < 2; half++) {
        random_state = random_state * 6364136223846793005u + 1442695040888963407u;
        word = word << 32 | random_state >> 32;
    }
    return word;
}

static inline size_t below(size_t limit)
{
    return (size_t)(random_word() % limit);
}

/* Half of them lie next to zero, to either end of the range, or to another power of two. */
static inline uint64_t edgy_word(void)
{
    uint64_t near = below(5) - 2;
    switch (below(6)) {
    case 0:
        return near;
    case 1:
        return ((uint64_t)1 << 63) + near;
    case 2:
        return ((uint64_t)1 << below(64)) + near;
    default:
        return random_word();
    }
}

static inline void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    EXPECT(memory);
    return memory;
}

/* Only the rank that must have the values gets them. */
static inline EMPICH_Share input(const void *values, size_t count, MPI_Datatype type, int owner)
{
    EMPICH_Share share;
    EXPECT(EMPICH_Share_input(party == owner && rank == 0 ? values : NULL, (MPI_Count)count, type,
                              owner, federation, &share) == MPI_SUCCESS);
    return share;
}

static inline void expect_integers(EMPICH_Share share, const int64_t *expected, size_t count)
{
    int64_t *found = allocate(count, sizeof *found);
    EXPECT(EMPICH_Share_reveal(share, EMPICH_ALL, found) == MPI_SUCCESS);
    EXPECT(memcmp(found, expected, count * sizeof *found) == 0);
    free(found);
    EMPICH_Share_free(&share);
}

#endif
