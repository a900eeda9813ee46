/* What a program or library holds. It is read, because loading it would run its code. */
#ifndef EM_TOOLS_INFO_BINARY_H
#define EM_TOOLS_INFO_BINARY_H

#include <stdbool.h>

typedef struct {
    bool is_executable;  /* it names a dynamic loader, which a library or a module does not */
    bool implements_mpi; /* as opposed to calling or wrapping it */
    bool is_encrypted_mpich;
} em_binary;

/* All false for a file that cannot be read or is not 64-bit ELF. */
em_binary em_binary_inspect(const char *path);

#endif
