/* What a join reads from its info, and from the job's own settings. */
#ifndef EM_PRIVATE_FEDERATION_SETTINGS_H
#define EM_PRIVATE_FEDERATION_SETTINGS_H

#include <mpi.h>
#include <stdbool.h>

#include "base/error.h"

typedef struct {
    double bound; /* 0 if there is none */
    double join_seconds;
    int lanes;

    /* As the job's ranks use them between each other. */
    int outage_seconds;
    int ports[2]; /* the lowest and the highest, or zeros */
    char interface[512];
} em_federation_settings;

EM_MUST_CHECK int em_federation_read_settings(em_federation_settings *settings, MPI_Info info,
                                              em_error *error);

#endif
