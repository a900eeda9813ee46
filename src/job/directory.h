/* What ranks learn of each other through the launcher (PMI). That may be forged: a wrong address
 * fails the handshake, and a wrong name only mislabels a message or a record. */
#ifndef EM_JOB_DIRECTORY_H
#define EM_JOB_DIRECTORY_H

#include "net/net.h"

/* Publishes this rank's host and address, and waits until every rank has. */
EM_MUST_CHECK int em_directory_publish(const em_address *address, em_error *error);

/* A rank whose entry is missing or malformed gets an empty address. */
void em_directory_locate(int rank, em_location *location);

#endif
