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

typedef enum {
    EM_BINARY_LOADER,   /* its dynamic loader */
    EM_BINARY_NEEDS,    /* a library */
    EM_BINARY_SEARCHES, /* folders for libraries, with colons between */
    EM_BINARY_IMPORTS,  /* a symbol that it cannot do without */
    EM_BINARY_EXPORTS,
    EM_BINARY_HOLDS /* a symbol, exported or not, of a file that has not been stripped */
} em_binary_mention;

typedef void em_binary_visitor(em_binary_mention how, const char *name, void *context);

/* Calls `visit` with each name in the file. A name lasts only for that call. */
void em_binary_visit(const char *path, em_binary_visitor *visit, void *context);

/* The visitor that fills an em_binary. */
em_binary_visitor em_binary_note;

/* A library that does the sending, as opposed to a language binding such as libmpifort. The name
 * tells even where the symbols do not, as in a library that only forwards to another. */
bool em_binary_has_mpi_name(const char *path);

#endif
