#include "private/bfv/scheme/words.h"

#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)

uint64_t *em_bfv_allocate(size_t words)
{
    void *memory;
    size_t bytes = words * sizeof(uint64_t);
    bool large = bytes >= 2 * HUGE_PAGE_BYTES;
    if (words > SIZE_MAX / sizeof(uint64_t) ||
        posix_memalign(&memory, large ? HUGE_PAGE_BYTES : EM_LINE_WORDS * sizeof(uint64_t),
                       bytes ? bytes : 1) != 0)
        return NULL;
    /* Many rows are read side by side, each on pages of its own. It is only advice. */
    if (large)
        madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}
