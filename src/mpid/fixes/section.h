/* Array sections of mpi_f08 whose cells are not contiguous. The standard has a call behave as if it
 * were given a contiguous copy. Contiguous arrays never come here. */
#ifndef EM_MPID_FIXES_SECTION_H
#define EM_MPID_FIXES_SECTION_H

#include "mpid/fixes/for_fortran.h"

#include <mpi.h>

#define EM_SECTION_RANK_MAX 15

typedef struct {
    char *first_cell;
    MPI_Aint cell_size;
    int rank;
    struct {
        MPI_Aint length, stride; /* in cells, and in bytes */
    } dimension[EM_SECTION_RANK_MAX];
} em_section;

/* The same bytes in the same order, with the largest cells and the fewest dimensions. */
em_section em_section_simplified(em_section section);

MPI_Aint em_section_size(const em_section *section);

/* Where the byte at `offset` of a contiguous copy lies, counted from the first cell. */
MPI_Aint em_section_displacement(const em_section *section, MPI_Aint offset);

/* Replaces `*type` with a new type, one of which picks from the section what `count` of the old
 * would pick from a copy. If there is nothing to pick, or the call itself will find fault with the
 * arguments, `*type` stays. Returns an error if they reach outside the section. */
EM_FOR_FORTRAN int MPIR_F08_section_type(em_section section, MPI_Count count, MPI_Datatype *type);

/* The error for a section given as memory that MPI keeps, such as a window's. */
EM_FOR_FORTRAN int MPIR_F08_section_refused(void);

#endif
