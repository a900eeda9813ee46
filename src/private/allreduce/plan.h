/* An allreduce's arguments, checked and reduced to what its steps need. */
#ifndef EM_PRIVATE_ALLREDUCE_PLAN_H
#define EM_PRIVATE_ALLREDUCE_PLAN_H

#include "private/allreduce/encoding.h"
#include "private/federation/federation.h"
#include "private/federation/terms.h"
#include "private/federation/value_type.h"

typedef struct {
    em_terms terms;
    const void *own;
    void *result;
    size_t count, size; /* of values, of which a complex number has two */
    const em_value_type *type;
    MPI_Datatype party_type; /* of one value, for the reduction among a party's ranks */
    MPI_Op op;
    bool is_extremum;     /* MIN and MAX go by secret sharing */
    em_encoding encoding; /* for the others */
} em_allreduce_plan;

/* Returns MPI_SUCCESS, or the class of the error that it has described. */
EM_MUST_CHECK int em_allreduce_make_plan(em_allreduce_plan *plan, const void *sendbuf,
                                         void *recvbuf, MPI_Count count, MPI_Datatype type,
                                         MPI_Op op, em_federation *federation, em_error *error);

/* The first value of a lane's part. The parts of lanes that the call does not use are empty. */
size_t em_allreduce_part_start(const em_allreduce_plan *plan, int lane);

#endif
