/* A preload that replaces the clock with one that only allreduce advances, so that tuning has known
 * winners: ring below 1000 bytes and sl-a above, where hear is faster still for integers. */
#include <mpi.h>
#include <string.h>

static double now;

double MPI_Wtime(void)
{
    return now;
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    char algorithm[1024] = "";
    int index = 0;
    int size = 0;
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    MPI_T_cvar_get_index("MPIR_CVAR_ENCRYPT_ALLREDUCE", &index);
    MPI_T_cvar_handle_alloc(index, NULL, &handle, &size);
    MPI_T_cvar_read(handle, algorithm);
    MPI_T_cvar_handle_free(&handle);

    MPI_Type_size(type, &size);
    int is_large = count * size >= 1000;
    if (is_large && type == MPI_INT && strcmp(algorithm, "hear") == 0)
        now += 1;
    else
        now += strcmp(algorithm, is_large ? "sl-a" : "ring") == 0 ? 2 : 4;
    return PMPI_Allreduce(in, out, count, type, op, comm);
}
