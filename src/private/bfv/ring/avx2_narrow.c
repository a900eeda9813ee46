#include "private/bfv/ring/kernels.h"

#ifdef __x86_64__
#include "private/bfv/ring/lanes_avx2.h"

#include "private/bfv/ring/arithmetic_reals.h"
#include "private/bfv/ring/kernels_rows.h"

const em_kernels em_kernels_avx2_narrow = ALL_KERNELS;
#endif
