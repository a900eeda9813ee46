/* What ranks learn of each other through the launcher (PMI). Anyone on the network may read or
 * forge it: a wrong address fails the handshake, and a wrong name only mislabels a message. */
#ifndef EM_JOB_DIRECTORY_H
#define EM_JOB_DIRECTORY_H

#include "net/net.h"

/* Stores this rank's entry of that name, which it can do once. Others see it, and a failure is
 * reported, in the next em_directory_wait_for_all. */
void em_directory_put(const char *name, const void *bytes, size_t size);
EM_MUST_CHECK int em_directory_wait_for_all(em_error *error);

/* Returns the entry's size, or 0 if it is missing, malformed or too large. Only for one thread at a
 * time. */
size_t em_directory_get(const char *name, int rank, void *bytes, size_t capacity);

/* Puts this rank's host and address, and waits for all. */
EM_MUST_CHECK int em_directory_publish(const em_address *address, em_error *error);

/* A rank whose entry is missing or malformed gets an empty address. */
void em_directory_locate(int rank, em_location *location);

#endif
