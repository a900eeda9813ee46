#include "mpid/dynamic/ports.h"

#include <sys/queue.h>

#include "job/abort.h"
#include "job/job.h"
#include "job/mpich.h"
#include "job/secret.h"
#include "mpid/dynamic/hooks.h"
#include "mpid/dynamic/intercomm.h"

_Static_assert(EM_PORT_NAME_BYTES == MPI_MAX_PORT_NAME, "a port's name must fit the program's");

#define NOT_OPEN "this process has no open port of that name. Only the one that opened a port can "

typedef struct open_port {
    uint8_t id[EM_PORT_ID_BYTES];
    em_port *port;
    LIST_ENTRY(open_port) all;
} open_port;

/* No other lock is taken under it. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, open_port) ports;

em_port_config em_own_port_config(void)
{
    return (em_port_config){em_family_key(), MPIR_CVAR_ENCRYPT_KEY_FILE, em_job_wire_options()};
}

int em_ports_read_name(em_port_name *name, const char *text, em_error *error)
{
    if (text && em_port_name_read(name, text))
        return 0;
    return em_fail(error, "that is no port of Encrypted MPICH. Pass the whole name that "
                          "MPI_Open_port gave, and run both jobs on this library.");
}

int em_ports_open(char name[EM_PORT_NAME_BYTES], em_error *error)
{
    em_port_config config = em_own_port_config();
    em_port_name parts;
    em_port *port = em_port_open(&config, &parts, error);
    if (!port)
        return -1;
    em_port_name_write(&parts, name);
    open_port *added = em_alloc(sizeof *added);
    memcpy(added->id, parts.id, sizeof added->id);
    added->port = port;
    pthread_mutex_lock(&mutex);
    LIST_INSERT_HEAD(&ports, added, all);
    pthread_mutex_unlock(&mutex);
    return 0;
}

static open_port *find(const em_port_name *name)
{
    open_port *each;
    LIST_FOREACH(each, &ports, all)
    {
        if (memcmp(each->id, name->id, sizeof each->id) == 0)
            break;
    }
    return each;
}

static void close_port(open_port *found)
{
    LIST_REMOVE(found, all);
    em_port_close(found->port);
    free(found);
}

bool em_ports_close(const char *name)
{
    em_port_name parts;
    pthread_mutex_lock(&mutex);
    open_port *found = em_port_name_read(&parts, name) ? find(&parts) : NULL;
    bool is_found = found != NULL;
    if (found)
        close_port(found);
    pthread_mutex_unlock(&mutex);
    return is_found;
}

void em_ports_close_all(void)
{
    for (open_port *each = LIST_FIRST(&ports), *next; each; each = next) {
        next = LIST_NEXT(each, all);
        close_port(each);
    }
}

int em_ports_await(const char *name, const em_waiter *waiter, em_port_meeting *meeting,
                   em_error *error)
{
    em_port_name parts;
    if (em_ports_read_name(&parts, name, error))
        return -1;
    struct pollfd sources[EM_VISITORS_MAX + 1];
    int count;
    do {
        pthread_mutex_lock(&mutex);
        const open_port *found = find(&parts);
        int news = found ? (int)em_port_serve(found->port, meeting)
                         : em_fail(error, NOT_OPEN "accept on it.");
        count = found ? em_port_sources(found->port, sources) : 0;
        pthread_mutex_unlock(&mutex);
        if (news != EM_PORT_IDLE)
            return news;
    } while (waiter->wait(waiter->context, sources, count, error));
    return -1;
}

int em_open_port(char *name)
{
    em_error error;
    return em_ports_open(name, &error) ? em_error_of(MPI_ERR_OTHER, &error) : MPI_SUCCESS;
}

int em_close_port(const char *name)
{
    return em_ports_close(name) ? MPI_SUCCESS : em_mpi_error(MPI_ERR_PORT, NOT_OPEN "close it.");
}
