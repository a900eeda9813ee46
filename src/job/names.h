/* MPI_Publish_name and its relatives. Other launchers' PMI crosses the network in the clear, so
 * under them a service's name is replaced by a keyed hash, and its port is sealed. All return MPI
 * error codes. */
#ifndef EM_JOB_NAMES_H
#define EM_JOB_NAMES_H

int em_names_publish(const char *service, const char *port);
int em_names_lookup(const char *service, char *port);
int em_names_unpublish(const char *service);

#endif
