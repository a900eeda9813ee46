#include "private/bfv/ring/kernels.h"

#include "private/bfv/ring/lanes_scalar.h"

#include "private/bfv/ring/arithmetic_words.h"
#include "private/bfv/ring/kernels_rows.h"

const em_kernels em_kernels_portable = ALL_KERNELS;
