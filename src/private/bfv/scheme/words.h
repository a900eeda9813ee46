/* Memory for polynomials. */
#ifndef EM_PRIVATE_BFV_SCHEME_WORDS_H
#define EM_PRIVATE_BFV_SCHEME_WORDS_H

#include <stddef.h>
#include <stdint.h>

#define EM_LINE_WORDS 8 /* in a cache line */

/* Words at the alignment that is fastest, though any array of words works. Release them with
 * free(). Returns NULL only if there is no memory. */
uint64_t *em_bfv_allocate(size_t words);

#endif
