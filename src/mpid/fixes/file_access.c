#include "mpid/fixes/file_access.h"

#include "job/abort.h"
#include "job/mpich.h"
#include "mpid/fixes/external32.h"
#include "mpid/fixes/file_errors.h"
#include "mpid/fixes/signature.h"

#include <aio.h>

void em_access_hold_type(MPI_Datatype type)
{
    MPIR_Datatype_add_ref_if_not_builtin(type);
}

void em_access_release_type(MPI_Datatype type)
{
    MPIR_Datatype_release_if_not_builtin(type);
}

bool em_access_needs_converting(MPI_Count count, MPI_Datatype type)
{
    return type != MPI_BYTE && count >= 0 && MPIR_Ext_datatype_iscommitted(type) == MPI_SUCCESS;
}

em_converted_access *em_access_convert(bool is_read, const void *data, MPI_Count count,
                                       MPI_Datatype type)
{
    em_converted_access *access = em_alloc(sizeof *access);
    *access = (em_converted_access){
        .size = count * em_external32_size(type),
        .request = MPI_REQUEST_NULL,
        .is_read = is_read,
        .data = (void *)data,
        .count = count,
        .type = type,
    };
    access->bytes = em_alloc(access->size + 1);
    if (!is_read)
        em_external32_pack(data, count, type, access->bytes);
    em_access_hold_type(type);
    return access;
}

/* Leaves in `access->status` what the program is to see. */
static void convert_back(em_converted_access *access, int error)
{
    MPI_Count moved = 0;
    if (error == MPI_SUCCESS && access->is_read)
        moved = em_external32_unpack(access->bytes, MPIR_STATUS_GET_COUNT(access->status),
                                     access->data, access->count, access->type);
    else if (error == MPI_SUCCESS)
        moved = access->count * em_in_bytes(access->type);
    MPIR_STATUS_SET_COUNT(access->status, moved);
    access->error = error;
    em_access_release_type(access->type);
    free(access->bytes);
}

static void report_count(const em_converted_access *access, MPI_Status *status)
{
    if (status != MPI_STATUS_IGNORE)
        MPIR_STATUS_SET_COUNT(*status, MPIR_STATUS_GET_COUNT(access->status));
}

int em_access_finish(em_converted_access *access, int error, MPI_Status *status)
{
    convert_back(access, error);
    report_count(access, status);
    free(access);
    return error;
}

static int query_request(void *state, MPI_Status *status)
{
    const em_converted_access *access = state;
    report_count(access, status);
    MPIR_STATUS_SET_CANCEL_BIT(*status, false);
    return em_file_request_error(access->error, status);
}

static int free_request(void *state)
{
    free(state);
    return MPI_SUCCESS;
}

static int cancel_request(void *state, int is_complete)
{
    (void)state, (void)is_complete;
    return MPI_SUCCESS;
}

static int poll_request(void *state, MPI_Status *status)
{
    (void)status;
    em_converted_access *access = state;
    if (access->request == MPI_REQUEST_NULL)
        return MPI_SUCCESS;
    int is_complete = false;
    int error = PMPI_Test(&access->request, &is_complete, &access->status);
    if (!is_complete && error == MPI_SUCCESS)
        return MPI_SUCCESS;
    access->request = MPI_REQUEST_NULL;
    convert_back(access, error);
    return PMPI_Grequest_complete(access->outer_request);
}

static int wait_for_requests(int count, void **states, double timeout, MPI_Status *status)
{
    (void)timeout;
    for (int i = 0; i < count; i++)
        while (((em_converted_access *)states[i])->request != MPI_REQUEST_NULL)
            poll_request(states[i], status);
    return MPI_SUCCESS;
}

int em_access_finish_later(em_converted_access *access, int error, MPI_Request *request)
{
    if (error != MPI_SUCCESS) {
        *request = access->request;
        return em_access_finish(access, error, MPI_STATUS_IGNORE);
    }
    error = PMPIX_Grequest_start(query_request, free_request, cancel_request, poll_request,
                                 wait_for_requests, access, request);
    access->outer_request = *request;
    return error;
}

int em_access_finish_aio(struct aiocb *transfer, bool is_write, MPI_Offset *moved)
{
    int error = aio_error(transfer);
    ssize_t step = aio_return(transfer);
    *moved = 0;
    while (step > 0 && (*moved += step) < (MPI_Offset)transfer->aio_nbytes) {
        char *rest = (char *)transfer->aio_buf + *moved;
        size_t size = transfer->aio_nbytes - *moved;
        off_t offset = transfer->aio_offset + *moved;
        step = is_write ? pwrite(transfer->aio_fildes, rest, size, offset)
                        : pread(transfer->aio_fildes, rest, size, offset);
        error = step < 0 ? errno : 0;
    }
    return error;
}
