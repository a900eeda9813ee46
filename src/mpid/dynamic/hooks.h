/* MPI's dynamic processes, as MPICH calls them. Each returns an MPI error. docs/protocol.md has the
 * exchanges. */
#ifndef EM_DYNAMIC_HOOKS_H
#define EM_DYNAMIC_HOOKS_H

struct MPIR_Comm;
struct MPIR_Group;
struct MPIR_Info;

/* spawn.c */
int em_spawn(int count, char *commands[], char **arguments[], const int ranks[],
             struct MPIR_Info *infos[], int root, struct MPIR_Comm *comm,
             struct MPIR_Comm **children, int error_codes[]);
/* Collective over a spawned job, at its first initialisation. It ends the job on failure. */
void em_meet_parent(void);

/* ports.c */
int em_open_port(char *name);
int em_close_port(const char *name);

/* connect.c */
int em_accept(const char *port, struct MPIR_Info *info, int root, struct MPIR_Comm *comm,
              struct MPIR_Comm **made);
int em_connect(const char *port, struct MPIR_Info *info, int root, struct MPIR_Comm *comm,
               struct MPIR_Comm **made);

/* join.c */
int em_join(int socket, struct MPIR_Comm **made);

/* intercomm.c. MPI_Intercomm_create, unless all ranks are of one job: then it returns EM_ONE_JOB.
 */
#define EM_ONE_JOB (-1)
int em_intercomm_across_jobs(struct MPIR_Comm *comm, int leader, struct MPIR_Comm *bridge,
                             int remote_leader, int tag, struct MPIR_Comm **made);
/* The calls that make a communicator from groups alone have only the world to talk on. */
int em_require_own_job(const struct MPIR_Group *group);

/* disconnect.c */
int em_disconnect(struct MPIR_Comm *comm);

/* other_jobs.c. It comes after any communicator is freed. */
void em_leave_unused_jobs(void);

/* names.c */
int em_publish_name(const char *service, const char *port);
int em_look_up_name(const char *service, char *port);
int em_unpublish_name(const char *service);

#endif
