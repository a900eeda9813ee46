/* A preload that replaces the clock with one that only allreduce and gather advance, so that tuning
 * has known winners.
 *
 * For allreduce they are ring below 1000 bytes and sl-a above, where hear is faster still for
 * integers. For gather it is mpich. With NOISY set, a call's time depends only on how many timings
 * came before. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static double now;
static unsigned writes;

double MPI_Wtime(void)
{
    return now;
}

int MPI_T_cvar_write(MPI_T_cvar_handle handle, const void *value)
{
    writes += strstr(value, "gather=") != NULL;
    return PMPI_T_cvar_write(handle, value);
}

static int is_set_to(const char *name, const char *wanted)
{
    char value[1024] = "";
    int index = 0;
    int size = 0;
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    MPI_T_cvar_get_index(name, &index);
    MPI_T_cvar_handle_alloc(index, NULL, &handle, &size);
    MPI_T_cvar_read(handle, value);
    MPI_T_cvar_handle_free(&handle);
    return strcmp(value, wanted) == 0;
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    const char *setting = "MPIR_CVAR_ENCRYPT_ALLREDUCE";
    int size = 0;
    MPI_Type_size(type, &size);
    int is_large = count * size >= 1000;
    if (is_large && type == MPI_INT && is_set_to(setting, "hear"))
        now += 1;
    else
        now += is_set_to(setting, is_large ? "sl-a" : "ring") ? 2 : 4;
    return PMPI_Allreduce(in, out, count, type, op, comm);
}

int MPI_Gather(const void *in, int in_count, MPI_Datatype in_type, void *out, int count,
               MPI_Datatype type, int root, MPI_Comm comm)
{
    if (getenv("NOISY"))
        now += 1 + writes * writes * 7 % 11;
    else
        now += is_set_to("MPIR_CVAR_ENCRYPT_ALGORITHMS", "gather=mpich") ? 2 : 4;
    return PMPI_Gather(in, in_count, in_type, out, count, type, root, comm);
}
