#ifndef EM_MPID_FIXES_FOR_FORTRAN_H
#define EM_MPID_FIXES_FOR_FORTRAN_H

/* Marks a function that libmpi exports to libmpifort. Such names follow MPICH's own. */
#define EM_FOR_FORTRAN __attribute__((visibility("default")))

#endif
