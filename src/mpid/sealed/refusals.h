/* The MPI errors for calls that Encrypted MPICH does not offer. Each gives the cause and a cure. */
#ifndef EM_SEALED_REFUSALS_H
#define EM_SEALED_REFUSALS_H

int em_refuse_streams(void);

#endif
