#include "pm/hydra/audit.h"

#include <hydra.h>
#include <limits.h>
#include <pthread.h>

#include "base/hex.h"
#include "job/audit_file.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char id[EM_AUDIT_ID_DIGITS + 1], path[PATH_MAX];

/* The process, if it has started rank 0. Otherwise 0. */
static pid_t parent_of_rank_0;

void em_proxy_audit_failure(const char *cause)
{
    pthread_mutex_lock(&lock);
    if (path[0] == '/')
        em_audit_file_note_failure(path, id, cause);
    pthread_mutex_unlock(&lock);
}

/* Rank 0 has gone, so a report that is still unfinished will stay so. */
static void note_end_of_rank_0(void)
{
    if (parent_of_rank_0 == getpid())
        em_proxy_audit_failure("the job was ended before MPI_Finalize");
}

static void remember(const char *new_id, const char *path_in_hex)
{
    size_t digits = strlen(path_in_hex), size = digits / 2;
    pthread_mutex_lock(&lock);
    memcpy(id, new_id, EM_AUDIT_ID_DIGITS);
    memset(path, 0, sizeof path);
    if (size >= sizeof path || !em_hex_decode((uint8_t *)path, size, path_in_hex, digits))
        path[0] = '\0';
    pthread_mutex_unlock(&lock);
}

bool em_proxy_takes_audit_line(const char *line)
{
    if (strncmp(line, EM_AUDIT_COMMAND, strlen(EM_AUDIT_COMMAND)) != 0)
        return false;
    char *rest;
    long rank = strtol(line + strlen(EM_AUDIT_COMMAND), &rest, 10);
    if (strlen(rest) <= EM_AUDIT_ID_DIGITS + 2)
        return true;
    const char *new_id = rest + 1;
    /* A wrapper has started another program. */
    if (strncmp(id, new_id, EM_AUDIT_ID_DIGITS) != 0)
        note_end_of_rank_0();
    remember(new_id, new_id + EM_AUDIT_ID_DIGITS + 1);
    if (rank == 0 && !parent_of_rank_0) {
        parent_of_rank_0 = getpid();
        atexit(note_end_of_rank_0);
    }
    return true;
}
