/* What a program built with MPICH 5's mpi.h may use. The declarations and numbers are those of that
 * header. Run it on three ranks. */
#include "pattern.h"

enum { REAL2 = 0x4c000226, COMPLEX4 = 0x4c00042e, ONE = 0x3c00, TWO = 0x4000, THREE = 0x4200 };
enum { SIX = 0x4600, COUNT = 3000 };
static const MPI_Datatype logicals[] = {0x4c000147, 0x4c000248, 0x4c000449, 0x4c00084a, 0x4c00104b};

int MPI_Abi_get_version(int *major, int *minor);
int MPI_Abi_get_info(MPI_Info *info);
int MPI_Abi_get_fortran_info(MPI_Info *info);
int MPI_Abi_get_fortran_booleans(int size, void *logical_true, void *logical_false, int *is_set);
int MPIX_Request_is_complete(MPI_Request request);
extern const int __mpi_f08_compile_constants_MOD_mpi_errors_abort;
extern const int __mpi_f08_compile_constants_MOD_mpi_logical8;

#define ROUND_TRIP(kind, type, handle)                                                             \
    int MPI_##kind##_toint(type);                                                                  \
    type PMPI_##kind##_fromint(int);                                                               \
    EXPECT(MPI_##kind##_toint(handle) == MPI_##kind##_c2f(handle) &&                               \
           PMPI_##kind##_fromint(MPI_##kind##_toint(handle)) == (handle))

static int rank;

static void convert_handles(void)
{
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, "newer.tmp",
                  MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
    EXPECT(file != MPI_FILE_NULL);
    ROUND_TRIP(File, MPI_File, file);
    MPI_File_close(&file);
    ROUND_TRIP(Comm, MPI_Comm, MPI_COMM_SELF);
    ROUND_TRIP(Errhandler, MPI_Errhandler, MPI_ERRORS_RETURN);
    ROUND_TRIP(Group, MPI_Group, MPI_GROUP_EMPTY);
    ROUND_TRIP(Info, MPI_Info, MPI_INFO_ENV);
    ROUND_TRIP(Message, MPI_Message, MPI_MESSAGE_NO_PROC);
    ROUND_TRIP(Op, MPI_Op, MPI_SUM);
    ROUND_TRIP(Request, MPI_Request, MPI_REQUEST_NULL);
    ROUND_TRIP(Session, MPI_Session, MPI_SESSION_NULL);
    ROUND_TRIP(Type, MPI_Datatype, MPI_DOUBLE_INT);
    ROUND_TRIP(Win, MPI_Win, MPI_WIN_NULL);
    EXPECT(__mpi_f08_compile_constants_MOD_mpi_errors_abort == MPI_ERRORS_ABORT);
    EXPECT(__mpi_f08_compile_constants_MOD_mpi_logical8 == logicals[3]);
}

static int says(int (*ask)(MPI_Info *), const char *key, const char *expected)
{
    MPI_Info info;
    char value[8] = "";
    int found;
    ask(&info);
    MPI_Info_get_string(info, key, &(int){sizeof value}, value, &found);
    MPI_Info_free(&info);
    return strcmp(value, expected) == 0;
}

static void ask_about_fortran(void)
{
    int yes, no, is_set;
    EXPECT(says(MPI_Abi_get_fortran_info, "mpi_double_precision_size", "8"));
    EXPECT(says(MPI_Abi_get_fortran_info, "mpi_logical16_supported", "true"));
    MPI_Abi_get_fortran_booleans(4, &yes, &no, &is_set);
    EXPECT(yes == 1 && no == 0 && is_set);
    EXPECT(MPI_Abi_get_fortran_booleans(8, &yes, &no, &is_set) != MPI_SUCCESS);
}

static void watch_a_request(void)
{
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
    EXPECT(!MPIX_Request_is_complete(request));
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
    EXPECT(MPIX_Request_is_complete(request));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(MPIX_Request_is_complete(request));
}

static void describe(MPI_Datatype type, const char *name, MPI_Aint alignment)
{
    char found[MPI_MAX_OBJECT_NAME];
    MPI_Type_get_name(type, found, &(int){0});
    EXPECT(strcmp(found, name) == 0);
    MPI_Datatype padded;
    MPI_Aint lower, extent;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 32}, (MPI_Datatype[]){type, MPI_CHAR},
                           &padded);
    MPI_Type_get_extent(padded, &lower, &extent);
    MPI_Type_free(&padded);
    EXPECT(extent == 32 + alignment);
}

/* Element i is true on the ranks that are set in its low three bits. */
static void reduce_logicals(MPI_Datatype type, size_t size)
{
    static _Alignas(16) char mine[COUNT * 16], all[COUNT * 16];
    char name[32];
    snprintf(name, sizeof name, "MPI_LOGICAL%zu", size);
    describe(type, name, (MPI_Aint)size);
    memset(mine, 0, sizeof mine);
    for (size_t i = 0; i < COUNT; i++)
        mine[i * size] = (char)(i >> rank & 1);
    const MPI_Op ops[] = {MPI_LAND, MPI_LOR, MPI_LXOR};
    const int truth_tables[] = {0x80, 0xfe, 0x96};
    for (int op = 0; op < 3; op++) {
        EXPECT(MPI_Allreduce(mine, all, COUNT, type, ops[op], MPI_COMM_WORLD) == MPI_SUCCESS);
        for (size_t i = 0; i < COUNT * size; i++)
            EXPECT(all[i] == (i % size ? 0 : truth_tables[op] >> (i / size % 8) & 1));
    }
    EXPECT(MPI_Allreduce(mine, all, 1, type, MPI_SUM, MPI_COMM_WORLD) != MPI_SUCCESS);
}

static void reduce_halves(MPI_Datatype type, int count, MPI_Op op, int expected)
{
    short mine[COUNT], all[COUNT];
    for (int i = 0; i < COUNT; i++)
        mine[i] = (short[]){ONE, TWO, THREE}[rank];
    int status = MPI_Allreduce(mine, all, count, type, op, MPI_COMM_WORLD);
    EXPECT((status == MPI_SUCCESS) == (expected != 0));
    for (int i = 0; expected && i < COUNT; i++)
        EXPECT(all[i] == expected);
}

static void use_halves(void)
{
    describe(REAL2, "MPI_REAL2", 2);
    describe(COMPLEX4, "MPI_COMPLEX4", 2);
    reduce_halves(REAL2, COUNT, MPI_SUM, SIX);
    reduce_halves(REAL2, COUNT, MPI_PROD, SIX);
    reduce_halves(REAL2, COUNT, MPI_MAX, THREE);
    reduce_halves(REAL2, COUNT, MPI_MIN, ONE);
    reduce_halves(REAL2, COUNT, MPI_LOR, 0);
    reduce_halves(COMPLEX4, COUNT / 2, MPI_SUM, SIX);
    reduce_halves(COMPLEX4, COUNT / 2, MPI_PROD, 0);
    char packed[4];
    MPI_Pack_external("external32", (short[]){ONE, TWO}, 1, COMPLEX4, packed, 4, &(MPI_Aint){0});
    EXPECT(memcmp(packed, "\x3c\0\x40\0", 4) == 0);
}

int main(void)
{
    int major = 0, minor = 0;
    MPI_Abi_get_version(&major, &minor);
    EXPECT(major == -1 && minor == -1 && says(MPI_Abi_get_info, "mpi_count_size", "8"));
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    convert_handles();
    ask_about_fortran();
    watch_a_request();
    for (int i = 0; i < 5; i++)
        reduce_logicals(logicals[i], (size_t)1 << i);
    use_halves();
    if (rank == 0)
        puts("done");
    return MPI_Finalize();
}
