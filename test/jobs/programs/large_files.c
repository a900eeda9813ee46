/* Accesses of over 4 GiB on two ranks, of which rank 0 moves nearly all. They cost little memory
 * and no disk: a buffer is one small mapping repeated, reads are of a sparse file, and writes go to
 * /dev/null. An argument picks one case. */
#define _GNU_SOURCE 1
#include "cases.h"
#include "file_forms.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB (1L << 20)
#define TILE (2 * MIB)
#define SIZE (4100 * MIB)

static int rank;
static char *buffer;

/* Only the last 8 MiB, and the gap after them, are memory of their own. */
static void map_buffer(void)
{
    int tile = memfd_create("tile", 0), access = PROT_READ | PROT_WRITE;
    EXPECT(ftruncate(tile, TILE) == 0);
    buffer = mmap(NULL, SIZE + MIB, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    for (long at = 0; at < SIZE - 8 * MIB; at += TILE)
        EXPECT(mmap(buffer + at, TILE, access, MAP_SHARED | MAP_FIXED, tile, 0) != MAP_FAILED);
    close(tile);
}

/* SIZE bytes in two blocks, the first over 4 GiB long, with `gap` bytes between. */
static MPI_Datatype two_blocks(MPI_Count gap)
{
    MPI_Datatype type;
    MPI_Count lengths[] = {SIZE - MIB, MIB}, offsets[] = {0, SIZE - MIB + gap};
    MPI_Type_create_hindexed_c(2, lengths, offsets, MPI_BYTE, &type);
    MPI_Type_commit(&type);
    return type;
}

static void move(bool is_read, form how, MPI_Count memory_gap, MPI_Count file_gap, const char *hint)
{
    if (rank == 0 && is_read) {
        int descriptor = open("file", O_CREAT | O_TRUNC | O_WRONLY, 0600);
        EXPECT(pwrite(descriptor, "Y", 1, SIZE - MIB - 1) == 1);
        EXPECT(pwrite(descriptor, "Z", 1, SIZE + file_gap - 1) == 1);
        close(descriptor);
    }
    MPI_Info info;
    MPI_File file;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_nodes", "1");
    if (hint)
        MPI_Info_set(info, hint, "disable");
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(MPI_File_open(MPI_COMM_WORLD, is_read ? "file" : "ufs:/dev/null", MPI_MODE_RDWR, info,
                         &file) == MPI_SUCCESS);
    MPI_Datatype in_memory = two_blocks(memory_gap), in_file = two_blocks(file_gap);
    MPI_File_set_view(file, 0, MPI_BYTE, in_file, "native", MPI_INFO_NULL);

    MPI_Status status;
    MPI_Count moved;
    buffer[SIZE - MIB - 1] = buffer[SIZE + memory_gap - 1] = '?';
    EXPECT((is_read ? read_as : write_as)(how, file, buffer, 1, rank ? MPI_BYTE : in_memory,
                                          &status) == MPI_SUCCESS);
    MPI_Get_count_c(&status, MPI_BYTE, &moved);
    EXPECT(moved == (rank ? 1 : SIZE));
    if (rank == 0 && is_read)
        EXPECT(buffer[SIZE - MIB - 1] == 'Y' && buffer[SIZE + memory_gap - 1] == 'Z');
    MPI_File_close(&file);
    MPI_Type_free(&in_memory);
    MPI_Type_free(&in_file);
    MPI_Info_free(&info);
}

static void nonblocking_read(void)
{
    move(true, NONBLOCKING, 0, 0, NULL);
}

static void collective_read(void)
{
    move(true, ALL, 8, 0, NULL);
}

static void other_reads(void)
{
    move(true, NONBLOCKING_ALL, 8, 24, NULL);
    move(true, BLOCKING, 8, 24, NULL);
    move(true, BLOCKING, 0, 24, "romio_ds_read");
}

static void writes(void)
{
    move(false, ALL, 8, 24, NULL);
    move(false, NONBLOCKING_ALL, 8, 0, NULL);
    move(false, NONBLOCKING, 0, 0, NULL);
    move(false, BLOCKING, 8, 24, NULL);
    move(false, BLOCKING, 8, 24, "romio_ds_write");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    map_buffer();
    RUN_CASE(nonblocking_read);
    RUN_CASE(collective_read);
    RUN_CASE(other_reads);
    RUN_CASE(writes);
    MPI_Finalize();
    if (rank == 0)
        puts("done");
    return 0;
}
