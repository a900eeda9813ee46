/* The calls on a federation that involve no other rank. */
#include <float.h>
#include <string.h>

#include "private/errors.h"
#include "private/federation/call.h"

static int refuse_party(const em_federation *federation, const char *name, int party)
{
    em_error error;
    if (party < 0 || party >= federation->parties)
        em_fail(&error, "there is no party %d. Parties are numbered from 0 to %d", party,
                federation->parties - 1);
    else
        em_fail(&error, "the pointer for the answer is NULL");
    return em_raise(federation->joined, name, MPI_ERR_ARG, &error);
}

int EMPICH_Federation_party(EMPICH_Federation federation, int *party, int *parties)
{
    if (!federation)
        return em_refuse_null_federation(__func__);
    if (party)
        *party = federation->party;
    if (parties)
        *parties = federation->parties;
    return MPI_SUCCESS;
}

int EMPICH_Federation_name(EMPICH_Federation federation, int party, char *name)
{
    if (!federation)
        return em_refuse_null_federation(__func__);
    if (party < 0 || party >= federation->parties || !name)
        return refuse_party(federation, __func__, party);
    memcpy(name, federation->names[party], strlen(federation->names[party]) + 1);
    return MPI_SUCCESS;
}

int EMPICH_Federation_ranks(EMPICH_Federation federation, int party, int *ranks)
{
    if (!federation)
        return em_refuse_null_federation(__func__);
    int checked = party == MPI_ANY_SOURCE ? 0 : party;
    if (checked < 0 || checked >= federation->parties || !ranks)
        return refuse_party(federation, __func__, checked);
    *ranks = party == MPI_ANY_SOURCE ? federation->all_ranks : federation->ranks_of[party];
    return MPI_SUCCESS;
}

int EMPICH_Federation_set_bound(EMPICH_Federation federation, double bound)
{
    if (!federation)
        return em_refuse_null_federation(__func__);
    if (!(bound >= 0 && bound <= DBL_MAX)) {
        em_error error;
        em_fail(&error, "the bound is %g. Give a finite number above 0", bound);
        return em_raise(federation->joined, __func__, MPI_ERR_ARG, &error);
    }
    federation->bound = bound > 0 ? bound : 0;
    return MPI_SUCCESS;
}
