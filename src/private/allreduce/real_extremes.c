#include "private/allreduce/real_extremes.h"

#include <math.h>
#include <stdbool.h>

#include "crypto/hear/lanes.h"

/* Flipping a negative number's other bits makes the order of reals that of signed integers. */
#define DEFINE_CHOICE(bits)                                                                        \
    EM_VECTORISED static void choose_##bits(const em_u##bits *in, em_u##bits *kept, size_t count,  \
                                            bool is_maximum)                                       \
    {                                                                                              \
        const em_u##bits magnitude = INT##bits##_MAX, infinity = em_bits_of_f##bits(INFINITY);     \
        EM_EACH (i, count) {                                                                       \
            em_u##bits a = in[i], b = kept[i];                                                     \
            bool is_greater = (em_i##bits)(a > magnitude ? a ^ magnitude : a) >                    \
                              (em_i##bits)(b > magnitude ? b ^ magnitude : b);                     \
            bool wins = (b & magnitude) <= infinity && is_greater == is_maximum;                   \
            kept[i] = (a & magnitude) > infinity || wins ? a : b;                                  \
        }                                                                                          \
    }

DEFINE_CHOICE(32)
DEFINE_CHOICE(64)

static void choose(const void *in, void *kept, MPI_Count count, MPI_Datatype type, bool is_maximum)
{
    if (type == MPI_FLOAT)
        choose_32(in, kept, (size_t)count, is_maximum);
    else
        choose_64(in, kept, (size_t)count, is_maximum);
}

void em_real_minimum(void *in, void *kept, MPI_Count *count, MPI_Datatype *type)
{
    choose(in, kept, *count, *type, false);
}

void em_real_maximum(void *in, void *kept, MPI_Count *count, MPI_Datatype *type)
{
    choose(in, kept, *count, *type, true);
}
