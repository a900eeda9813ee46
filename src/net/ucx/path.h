/* A path is the UCP endpoint to one other process, and the only way out for the ucx wire.
 *
 * All streams to a process share its path, because UCX pairs two processes' endpoints in the order
 * of their creation, and closing one breaks its partner. */
#ifndef EM_NET_UCX_PATH_H
#define EM_NET_UCX_PATH_H

#include <sys/queue.h>

#include "net/ucx/header.h"
#include "net/ucx/library.h"

typedef struct em_ucx_path em_ucx_path;

typedef struct {
    ucp_worker_h worker;
    ucp_datatype_t message_type;
    TAILQ_HEAD(, em_ucx_path) all;
    int unused_count, waiting_messages;
    int request_count; /* flushes and closes under way */
    bool have_failed;
} em_ucx_paths;

EM_MUST_CHECK bool em_ucx_paths_start(em_ucx_paths *paths, ucp_worker_h worker);
/* Closes every path, and gives up on what has not left after `seconds` of polling. What has left
 * gets only a moment to arrive. */
void em_ucx_paths_stop(em_ucx_paths *paths, int seconds);

/* `address` may be forged. Returns NULL and sets errno on failure. */
em_ucx_path *em_ucx_path_take(em_ucx_paths *paths, const uint8_t *address, size_t size);
void em_ucx_path_release(em_ucx_path *path);

/* Sends one active message, or fails the path. `bytes` is not used after the return. */
void em_ucx_path_send(em_ucx_path *path, const em_ucx_header *header, const void *bytes,
                      size_t size);

/* True while a message waits for this process to call ucp_worker_progress. */
bool em_ucx_path_is_busy(const em_ucx_path *path);

/* 0, or the errno value for why the path has failed. */
int em_ucx_path_error(const em_ucx_path *path);

/* True if any path has failed since the last call. */
bool em_ucx_paths_have_failed(em_ucx_paths *paths);

#endif
