#include "mpid/fixes/section_copy.h"

#include "job/abort.h"
#include "job/mpich.h"

#include <pthread.h>

struct em_section_copy {
    em_section_copy *next;
    em_section section;
    MPI_Aint size;
    char *bytes;
    char *before; /* of an output: what the section held, to tell what the call changed */
    MPIR_Request *request;
    int ready_partitions;
};

/* The copies that belong to requests. */
static em_section_copy *_Atomic kept;
static pthread_mutex_t kept_lock = PTHREAD_MUTEX_INITIALIZER;

static char *cell_at(const em_section_copy *copy, MPI_Aint offset)
{
    return copy->section.first_cell + em_section_displacement(&copy->section, offset);
}

/* Calls `visit` on each cell. Inlined, and with a division only once per column. */
static inline void for_each_cell(em_section_copy *copy,
                                 void visit(em_section_copy *, char *cell, MPI_Aint offset))
{
    const em_section *section = &copy->section;
    MPI_Aint length = section->rank > 0 ? section->dimension[0].length : 1;
    for (MPI_Aint offset = 0; offset < copy->size;) {
        char *column = cell_at(copy, offset);
        for (MPI_Aint i = 0; i < length; i++, offset += section->cell_size)
            visit(copy, column + i * section->dimension[0].stride, offset);
    }
}

static void read_cell(em_section_copy *copy, char *cell, MPI_Aint offset)
{
    memcpy(copy->bytes + offset, cell, copy->section.cell_size);
}

static void write_changes(em_section_copy *copy, char *cell, MPI_Aint offset)
{
    const char *now = copy->bytes + offset;
    char *before = copy->before + offset;
    for (MPI_Aint i = 0, size = copy->section.cell_size; i < size; i++)
        if (now[i] != before[i])
            cell[i] = before[i] = now[i];
}

static void copy_in(em_section_copy *copy)
{
    for_each_cell(copy, read_cell);
    if (copy->before)
        memcpy(copy->before, copy->bytes, copy->size);
}

static void copy_out(em_section_copy *copy)
{
    if (copy->before)
        for_each_cell(copy, write_changes);
}

static void discard(em_section_copy *copy)
{
    free(copy->bytes);
    free(copy->before);
    free(copy);
}

void *MPIR_F08_section_copy(em_section section, bool is_output, em_section_copy **copies)
{
    em_section_copy *copy = em_alloc(sizeof *copy);
    *copy = (em_section_copy){.next = *copies, .section = em_section_simplified(section)};
    copy->size = em_section_size(&copy->section);
    copy->bytes = em_alloc(copy->size + 1);
    copy->before = is_output ? em_alloc(copy->size + 1) : NULL;
    copy_in(copy);
    *copies = copy;
    return copy->bytes;
}

void MPIR_F08_section_copies_used(em_section_copy *copies, const MPI_Request *request)
{
    for (em_section_copy *copy = copies, *next; copy; copy = next) {
        next = copy->next;
        /* Calls that finish at once share one built-in request. */
        if (!request || HANDLE_IS_BUILTIN(*request)) {
            copy_out(copy);
            discard(copy);
            continue;
        }
        MPIR_Request_get_ptr(*request, copy->request);
        pthread_mutex_lock(&kept_lock);
        copy->next = kept;
        kept = copy;
        pthread_mutex_unlock(&kept_lock);
    }
}

typedef enum { STARTS, PARTITIONS_READY, MAY_BE_COMPLETE, COMPLETE, FREED } event;

/* True if the copy is still needed. */
static bool react(em_section_copy *copy, event what, int partitions)
{
    switch (what) {
    case STARTS:
        copy->ready_partitions = 0;
        copy_in(copy);
        return true;
    case PARTITIONS_READY:
        /* MPICH sends nothing before the last. */
        copy->ready_partitions += partitions;
        if (copy->ready_partitions == copy->request->u.part.partitions)
            copy_in(copy);
        return true;
    case MAY_BE_COMPLETE:
        if (MPIR_Request_is_complete(copy->request))
            copy_out(copy);
        return true;
    case COMPLETE:
        copy_out(copy);
        return MPIR_Request_is_persistent(copy->request);
    default:
        return false;
    }
}

static void tell_copies(MPI_Request request, event what, int partitions)
{
    if (!kept)
        return;
    pthread_mutex_lock(&kept_lock);
    em_section_copy *first = kept;
    for (em_section_copy **link = &first, *copy; (copy = *link);) {
        if (copy->request->handle != request || react(copy, what, partitions)) {
            link = &copy->next;
        } else {
            *link = copy->next;
            discard(copy);
        }
    }
    kept = first;
    pthread_mutex_unlock(&kept_lock);
}

static void tell_copies_of_all(int count, const MPI_Request requests[], event what)
{
    for (int i = 0; kept && i < count; i++)
        tell_copies(requests[i], what, 0);
}

void em_section_copies_complete(MPI_Request request)
{
    tell_copies(request, COMPLETE, 0);
}

void em_section_copies_free(MPI_Request request)
{
    tell_copies(request, FREED, 0);
}

int MPIR_F08_Start(MPI_Request *request)
{
    tell_copies(*request, STARTS, 0);
    return PMPI_Start(request);
}

int MPIR_F08_Startall(int count, MPI_Request requests[])
{
    tell_copies_of_all(count, requests, STARTS);
    return PMPI_Startall(count, requests);
}

int MPIR_F08_Pready(int partition, MPI_Request request)
{
    tell_copies(request, PARTITIONS_READY, 1);
    return PMPI_Pready(partition, request);
}

int MPIR_F08_Pready_range(int low, int high, MPI_Request request)
{
    tell_copies(request, PARTITIONS_READY, high - low + 1);
    return PMPI_Pready_range(low, high, request);
}

int MPIR_F08_Pready_list(int length, const int partitions[], MPI_Request request)
{
    tell_copies(request, PARTITIONS_READY, length);
    return PMPI_Pready_list(length, partitions, request);
}

/* The calls below can say that a request is complete, and yet leave it active. */
static int after_query(int error, int count, const MPI_Request requests[])
{
    tell_copies_of_all(count, requests, MAY_BE_COMPLETE);
    return error;
}

int MPIR_F08_Parrived(MPI_Request request, int partition, int *flag)
{
    return after_query(PMPI_Parrived(request, partition, flag), 1, &request);
}

int MPIR_F08_Request_get_status(MPI_Request request, int *flag, MPI_Status *status)
{
    return after_query(PMPI_Request_get_status(request, flag, status), 1, &request);
}

int MPIR_F08_Request_get_status_all(int count, MPI_Request requests[], int *flag,
                                    MPI_Status *statuses)
{
    int error = PMPI_Request_get_status_all(count, requests, flag, statuses);
    return after_query(error, count, requests);
}

int MPIR_F08_Request_get_status_any(int count, MPI_Request requests[], int *index, int *flag,
                                    MPI_Status *status)
{
    int error = PMPI_Request_get_status_any(count, requests, index, flag, status);
    return after_query(error, count, requests);
}

int MPIR_F08_Request_get_status_some(int count, MPI_Request requests[], int *found, int indices[],
                                     MPI_Status *statuses)
{
    int error = PMPI_Request_get_status_some(count, requests, found, indices, statuses);
    return after_query(error, count, requests);
}
