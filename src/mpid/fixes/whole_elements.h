/* A walk over a datatype cannot unpack half an element. */
#ifndef EM_FIXES_WHOLE_ELEMENTS_H
#define EM_FIXES_WHOLE_ELEMENTS_H

#include <stddef.h>

/* Rounds the size of a part of a message down to a multiple of the widest basic type. */
static inline size_t em_whole_elements(size_t bytes)
{
    return bytes - bytes % sizeof(long double _Complex);
}

#endif
