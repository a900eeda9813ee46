/* MPI 5's questions about the ABI. Ours is MPICH's, not the standard one. */
#include "job/mpich.h"

#include "mpid/newer/datatypes.h"
#include "mpid/newer/functions.h"

typedef struct {
    const char *key;
    MPI_Datatype type;
} fact;

static int refuse(const char *call, const char *why)
{
    return MPIR_Err_return_comm(NULL, call, em_mpi_error(MPI_ERR_ARG, why));
}

static int add_sizes(MPI_Info info, const fact *facts)
{
    int mpi_errno = MPI_SUCCESS;
    for (; facts->key && mpi_errno == MPI_SUCCESS; facts++) {
        char size[sizeof "255"];
        (void)snprintf(size, sizeof size, "%d", MPIR_Datatype_get_basic_size(facts->type));
        mpi_errno = PMPI_Info_set(info, facts->key, size);
    }
    return mpi_errno;
}

/* -1 says that the standard ABI is not there. mpi4py's wheel chooses its module by it. */
EM_NEWER_FUNCTION(int, MPI_Abi_get_version, int *major, int *minor)
{
    if (!major || !minor)
        return refuse("MPI_Abi_get_version", "a pointer is null");
    *major = *minor = -1;
    return MPI_SUCCESS;
}

EM_NEWER_FUNCTION(int, MPI_Abi_get_info, MPI_Info *info)
{
    static const fact sizes[] = {{"mpi_aint_size", MPI_AINT},
                                 {"mpi_count_size", MPI_COUNT},
                                 {"mpi_offset_size", MPI_OFFSET},
                                 {0}};
    int mpi_errno = PMPI_Info_create(info);
    return mpi_errno == MPI_SUCCESS ? add_sizes(*info, sizes) : mpi_errno;
}

EM_NEWER_FUNCTION(int, MPI_Abi_get_fortran_info, MPI_Info *info)
{
    static const fact sizes[] = {{"mpi_logical_size", MPI_LOGICAL},
                                 {"mpi_integer_size", MPI_INTEGER},
                                 {"mpi_real_size", MPI_REAL},
                                 {"mpi_double_precision_size", MPI_DOUBLE_PRECISION},
                                 {0}};
    static const fact optional[] = {{"logical1", MPI_LOGICAL1},
                                    {"logical2", MPI_LOGICAL2},
                                    {"logical4", MPI_LOGICAL4},
                                    {"logical8", MPI_LOGICAL8},
                                    {"logical16", MPI_LOGICAL16},
                                    {"integer1", MPI_INTEGER1},
                                    {"integer2", MPI_INTEGER2},
                                    {"integer4", MPI_INTEGER4},
                                    {"integer8", MPI_INTEGER8},
                                    {"integer16", MPI_INTEGER16},
                                    {"real2", MPI_REAL2},
                                    {"real4", MPI_REAL4},
                                    {"real8", MPI_REAL8},
                                    {"real16", MPI_REAL16},
                                    {"complex4", MPI_COMPLEX4},
                                    {"complex8", MPI_COMPLEX8},
                                    {"complex16", MPI_COMPLEX16},
                                    {"complex32", MPI_COMPLEX32},
                                    {"double_complex", MPI_DOUBLE_COMPLEX},
                                    {0}};
    int mpi_errno = PMPI_Info_create(info);
    for (const fact *each = optional; each->key && mpi_errno == MPI_SUCCESS; each++) {
        char key[MPI_MAX_INFO_KEY];
        (void)snprintf(key, sizeof key, "mpi_%s_supported", each->key);
        mpi_errno = PMPI_Info_set(*info, key, each->type == MPI_DATATYPE_NULL ? "false" : "true");
    }
    return mpi_errno == MPI_SUCCESS ? add_sizes(*info, sizes) : mpi_errno;
}

EM_NEWER_FUNCTION(int, MPI_Abi_get_fortran_booleans, int size, void *logical_true,
                  void *logical_false, int *is_set)
{
    if (size != sizeof(MPI_Fint) || !logical_true || !logical_false || !is_set)
        return refuse("MPI_Abi_get_fortran_booleans",
                      "a pointer is null, or the size is not that of the default LOGICAL");
    memcpy(logical_true, &(MPI_Fint){MPII_TO_FLOG(1)}, sizeof(MPI_Fint));
    memcpy(logical_false, &(MPI_Fint){MPII_TO_FLOG(0)}, sizeof(MPI_Fint));
    *is_set = 1;
    return MPI_SUCCESS;
}
