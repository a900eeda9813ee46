/* Our messages between mpiexec and a proxy, each a Hydra header and then `buflen` bytes.
 *
 * A job ends in acknowledged steps. The first two are for a failed job only:
 *
 *   mpiexec                 proxy
 *   SUSPEND_RANKS    ---->  stops its ranks, so that none takes a peer's death for a network fault
 *                    <----  SUSPEND_RANKS
 *   KILL_RANKS       ---->  once every proxy has answered
 *                    <----  the rest of the ranks' output, and Hydra's CMD_EXIT_STATUS
 *   CAUSE, if any    ---->  once every proxy has answered
 *   end of stream    ---->  exits, and so does its launcher */
#ifndef EM_PM_HYDRA_CONTROL_H
#define EM_PM_HYDRA_CONTROL_H

#include <stdbool.h>
#include <sys/types.h>

/* Hydra's own commands are below 64. */
enum {
    EM_CMD_RANK_EVENT = 64, /* from a proxy: an em_rank_event, cut after its reason's text */
    EM_CMD_PROXY_FAILED,    /* from a proxy, which has printed why and exits */
    EM_CMD_SUSPEND_RANKS,
    EM_CMD_KILL_RANKS,
    EM_CMD_CAUSE,  /* to a proxy: a line of text on why the job failed */
    EM_CMD_REQUEST /* a rank's request of pm/request.h, or the answer to it */
};

/* Sends a message to or from proxy `proxy_id`. A peer that is gone is noticed by reading. */
void em_control_send(int fd, int proxy_id, int command, const void *body, size_t size);

/* An EM_CMD_REQUEST, for the proxy's rank number `asker`. */
void em_control_send_request(int fd, int proxy_id, int asker, const char *text);

/* Reads such a message's text, which the caller frees. Returns NULL if the stream ends first. */
char *em_control_read_request(int fd, int size, int *asker);

/* Reads a message's body. Returns false if it is larger than `room`, or the stream ends first. */
bool em_control_read(int fd, void *body, int size, size_t room);

/* Hydra's write(). What is meant for a rank or a proxy that has gone is dropped, where Hydra would
 * take the error, or SIGPIPE, for its own failure and lose the reason for the other's. */
ssize_t em_control_write(int fd, const void *bytes, size_t size);

#endif
