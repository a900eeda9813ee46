/* Parties and the private allreduce. Include <empich.h>; docs/parties.md is the manual.
 *
 * Calls are collective over every rank of every party unless they say otherwise, and all parties
 * make them in one order. One thread at a time may use a federation. Errors go to the handler of
 * the communicator that joined. */
#ifndef EMPICH_FEDERATION_H
#define EMPICH_FEDERATION_H

#include <mpi.h>

typedef struct em_federation *EMPICH_Federation;

#define EMPICH_FEDERATION_NULL ((EMPICH_Federation)0)

/* The longest name of a party, with its final zero. */
#define EMPICH_MAX_PARTY_NAME 64

/* Makes the ranks of `comm` the party that the file `identity` names, and waits for the others in
 * the file `roster`. The info keys are
 *   bound     the largest magnitude of any rank's value in a floating-point sum;
 *   timeout   seconds to wait for the other parties to start: 900 by default;
 *   lanes     the most ranks of a party that share the work between parties: 16 by default. */
int EMPICH_Federation_join(MPI_Comm comm, const char *roster, const char *identity, MPI_Info info,
                           EMPICH_Federation *federation);

/* Local. Parties are numbered from 0 in the order of their names. Either pointer may be NULL. */
int EMPICH_Federation_party(EMPICH_Federation federation, int *party, int *parties);

/* Local. `name` has room for EMPICH_MAX_PARTY_NAME bytes. */
int EMPICH_Federation_name(EMPICH_Federation federation, int party, char *name);

/* Local. The ranks of a party, or of all parties if `party` is MPI_ANY_SOURCE. */
int EMPICH_Federation_ranks(EMPICH_Federation federation, int party, int *ranks);

/* Local. Replaces the info key `bound` for the sums that start after it; 0 removes it. */
int EMPICH_Federation_set_bound(EMPICH_Federation federation, double bound);

/* Frees the federation, even if it returns an error, and sets it to EMPICH_FEDERATION_NULL. */
int EMPICH_Federation_leave(EMPICH_Federation *federation);

/* As MPI_Allreduce over every rank of three parties or more, each of which learns only the result
 * and what it shows beside its own data. The manual has the small print for MPI_LAND, MPI_LOR,
 * MPI_MIN and MPI_MAX. `sendbuf` may be MPI_IN_PLACE. */
int EMPICH_Allreduce(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype type,
                     MPI_Op op, EMPICH_Federation federation);

/* The nonblocking form, for MPI_Wait, MPI_Test and their kin. Below MPI_THREAD_MULTIPLE, the
 * steps among a party's ranks advance only while each tests or waits for a request of this kind. */
int EMPICH_Iallreduce(const void *sendbuf, void *recvbuf, MPI_Count count, MPI_Datatype type,
                      MPI_Op op, EMPICH_Federation federation, MPI_Request *request);

#endif
