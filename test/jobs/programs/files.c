/* MPI-IO on four ranks: errors, counts and external32, in every form of access. An argument picks
 * one case. */
#include "cases.h"
#include "file_forms.h"

#include <signal.h>
#include <stddef.h>
#include <sys/resource.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define BLOCK 256
#define BLOCKS 16

static int rank, ranks;

static const char *const hints[][2] = {
    {"romio_cb_read", "automatic"}, {"cb_nodes", "1"},
    {"romio_cb_write", "disable"},  {"romio_cb_read", "disable"},
    {"romio_no_indep_rw", "true"},  {"romio_cb_pfr", "enable"},
};

static MPI_File open_file(const char *name, int mode, const char *const *hint)
{
    MPI_Info info;
    MPI_File file;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", "2048");
    MPI_Info_set(info, "ind_rd_buffer_size", "1000");
    if (hint)
        MPI_Info_set(info, hint[0], hint[1]);
    EXPECT(MPI_File_open(WORLD, name, mode, info, &file) == MPI_SUCCESS);
    MPI_Info_free(&info);
    return file;
}

static const char *file_name = "file";

static MPI_File create_file(const char *const *hint)
{
    return open_file(file_name, MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE, hint);
}

/* Each rank sees every fourth block, of which `used` bytes. */
static void interleave(MPI_File file, int used)
{
    MPI_Datatype block, comb;
    MPI_Type_contiguous(used, MPI_BYTE, &block);
    MPI_Type_create_resized(block, 0, ranks * BLOCK, &comb);
    MPI_Type_commit(&comb);
    MPI_File_set_view(file, rank * BLOCK, MPI_BYTE, comb, "native", MPI_INFO_NULL);
    MPI_Type_free(&block);
    MPI_Type_free(&comb);
}

static void limit_file_size(rlim_t bytes)
{
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, RLIM_INFINITY});
}

static void announce(const char *what)
{
    if (rank == 0)
        fprintf(stderr, "%s\n", what);
    MPI_Barrier(WORLD);
}

static int ranks_with_error(int error)
{
    int count = error != MPI_SUCCESS;
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_SUM, WORLD);
    return count;
}

static void reading_a_folder(void)
{
    static char data[BLOCKS * BLOCK];
    announce("reading a folder");
    for (form how = 0; how < FORMS; how++) {
        for (size_t hint = 0; hint < 2; hint++) {
            MPI_File file = open_file(".", MPI_MODE_RDONLY, hints[hint]);
            interleave(file, BLOCK);
            int error = read_as(how, file, data, sizeof data, MPI_BYTE, MPI_STATUS_IGNORE);
            EXPECT(class_of(error) == MPI_ERR_IO);
            MPI_File_close(&file);
        }
    }
}

/* The limit is within the last aggregator's part, and not in its first round. */
static void writing_past_a_limit(void)
{
    static char data[BLOCKS * BLOCK];
    announce("writing past a limit");
    for (form how = 0; how < FORMS; how++) {
        for (size_t hint = 0; hint < sizeof hints / sizeof *hints; hint++) {
            MPI_File file = create_file(hints[hint]);
            interleave(file, BLOCK - 6);
            limit_file_size(BLOCKS * BLOCK * ranks * 2 / 3);
            int error = write_as(how, file, data, sizeof data, MPI_BYTE, MPI_STATUS_IGNORE);
            EXPECT(ranks_with_error(error) >= (is_collective(how) ? ranks : 1));
            limit_file_size(RLIM_INFINITY);
            MPI_File_close(&file);
        }
    }
}

static void one_rank_fails(void)
{
    char data[BLOCK] = "";
    for (form how = 0; how < FORMS; how++) {
        MPI_File file = create_file(NULL);
        MPI_File_seek(file, rank * BLOCK, MPI_SEEK_SET);
        limit_file_size(rank == 2 ? sizeof(MPI_Offset) : RLIM_INFINITY);
        int error = write_as(how, file, data, sizeof data, MPI_BYTE, MPI_STATUS_IGNORE);
        limit_file_size(RLIM_INFINITY);
        bool tells_all = is_collective(how) && how != NONBLOCKING_ALL;
        EXPECT(ranks_with_error(error) == (tells_all ? ranks : 1));
        MPI_File_close(&file);
    }
}

static void shared_pointer_fails(void)
{
    char data[BLOCK] = "";
    announce("the shared pointer fails");
    MPI_File file = create_file(NULL);
    EXPECT(class_of(MPI_File_seek_shared(file, -1, MPI_SEEK_SET)) == MPI_ERR_ARG);
    limit_file_size(rank == 1 ? 0 : RLIM_INFINITY);
    for (form how = ORDERED; how <= SPLIT_ORDERED; how++) {
        EXPECT(read_as(how, file, data, BLOCK, MPI_BYTE, MPI_STATUS_IGNORE) != MPI_SUCCESS);
        EXPECT(write_as(how, file, data, BLOCK, MPI_BYTE, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    }
    limit_file_size(RLIM_INFINITY);
    MPI_File_close(&file);
}

static int descriptor_of(const char *name)
{
    for (int descriptor = 3;; descriptor++) {
        char link[64], target[4096] = "";
        EXPECT(descriptor < 1024);
        sprintf(link, "/proc/self/fd/%d", descriptor);
        if (readlink(link, target, sizeof target - 1) > 0 && strrchr(target, '/') &&
            strcmp(strrchr(target, '/') + 1, name) == 0)
            return descriptor;
    }
}

static void management_fails(void)
{
    MPI_File file = create_file(NULL), missing;
    limit_file_size(rank == 0 ? 100 : RLIM_INFINITY);
    int set_size = MPI_File_set_size(file, 1000), preallocate = MPI_File_preallocate(file, 1000);
    limit_file_size(RLIM_INFINITY);
    EXPECT(set_size != MPI_SUCCESS && preallocate != MPI_SUCCESS);

    const char *name = rank == 3 ? "missing" : "file";
    EXPECT(MPI_File_open(WORLD, name, MPI_MODE_RDONLY, MPI_INFO_NULL, &missing) != MPI_SUCCESS);

    write_as(NONBLOCKING, file, "x", 1, MPI_BYTE, MPI_STATUS_IGNORE);
    if (rank == 1)
        close(descriptor_of("file"));
    EXPECT(MPI_File_sync(file) != MPI_SUCCESS);
    EXPECT(MPI_File_close(&file) != MPI_SUCCESS && file == MPI_FILE_NULL);
}

static void reading_past_the_end(void)
{
    const int size = 5 * ranks * BLOCK + BLOCK + 10;
    const int expected = 5 * BLOCK + (rank == 0 ? BLOCK : rank == 1 ? 10 : 0);
    const char *const naive[] = {"romio_ds_read", "disable"};
    for (form how = 0; how < SHARED; how++) {
        for (int hint = 0; hint < 3; hint++) {
            MPI_File file = create_file(hint == 0 ? NULL : hint == 1 ? hints[3] : naive);
            char data[BLOCKS * BLOCK];
            MPI_Status status;
            int count;
            memset(data, 1, sizeof data);
            MPI_File_set_size(file, size);
            interleave(file, BLOCK);
            EXPECT(read_as(how, file, data, sizeof data, MPI_BYTE, &status) == MPI_SUCCESS);
            MPI_Get_count(&status, MPI_BYTE, &count);
            EXPECT(count == expected);
            EXPECT(data[count - 1] == 0 && data[count] == 1);
            MPI_File_close(&file);
        }
    }
}

static void hints_given_back(void)
{
    MPI_Info info;
    MPI_File file = create_file(hints[4]);
    MPI_File_get_info(file, &info);
    EXPECT(MPI_File_set_info(file, info) == MPI_SUCCESS);
    MPI_File_close(&file);
    MPI_Info_free(&info);
}

/* Ranks write longs from every other cell of memory: in turns through the view, or else in rank
 * order through the shared pointer. */
static void external32_in_form(form how)
{
    long out[6], in[8] = {0};
    MPI_Datatype spaced, turns, etype, filetype;
    MPI_Type_vector(3, 1, 2, MPI_LONG, &spaced);
    MPI_Type_create_subarray(1, &ranks, (int[]){1}, &rank, MPI_ORDER_C, MPI_LONG, &turns);
    MPI_Type_commit(&spaced);
    MPI_Type_commit(&turns);
    bool is_shared = how >= SHARED;
    for (int i = 0; i < 6; i++)
        out[i] = -1 - (is_shared ? 3 * rank + i / 2 : rank + i / 2 * ranks);

    MPI_File file = create_file(NULL);
    MPI_Status status;
    int count;
    MPI_File_set_view(file, 2, MPI_LONG, is_shared ? MPI_LONG : turns, "external32", MPI_INFO_NULL);
    for (int turn = 0; turn < ranks; turn++) {
        if (is_collective(how) ? turn == 0 : turn == rank)
            EXPECT(write_as(how, file, out, 1, spaced, &status) == MPI_SUCCESS);
        MPI_Barrier(WORLD);
    }
    MPI_Get_count(&status, spaced, &count);
    EXPECT(count == 1);

    uint8_t bytes[64];
    FILE *raw = fopen("file", "r");
    EXPECT(fread(bytes, 1, sizeof bytes, raw) == 2 + 12 * 4);
    fclose(raw);
    for (int i = 0; i < 12; i++)
        EXPECT(memcmp(bytes + 2 + 4 * i, (uint8_t[]){255, 255, 255, 255 - i}, 4) == 0);

    MPI_File_seek(file, 0, MPI_SEEK_SET);
    MPI_File_seek_shared(file, 0, MPI_SEEK_SET);
    for (int turn = 0; turn < ranks; turn++) {
        if (is_collective(how) ? turn == 0 : turn == rank)
            EXPECT(read_as(how, file, in, is_shared ? 3 : 8, MPI_LONG, &status) == MPI_SUCCESS);
        MPI_Barrier(WORLD);
    }
    MPI_Get_count(&status, MPI_LONG, &count);
    EXPECT(count == 3 && in[0] == out[0] && in[1] == out[2] && in[2] == out[4] && in[3] == 0);

    MPI_Offset displacement;
    char representation[MPI_MAX_DATAREP_STRING];
    MPI_File_get_view(file, &displacement, &etype, &filetype, representation);
    EXPECT(etype == MPI_LONG && strcmp(representation, "external32") == 0);
    if (!is_shared)
        MPI_Type_free(&filetype);
    MPI_File_close(&file);
    MPI_Type_free(&spaced);
    MPI_Type_free(&turns);
}

static void external32_views(void)
{
    for (form how = 0; how < FORMS; how++)
        external32_in_form(how);
}

static void external32_extents(void)
{
    MPI_Datatype types[6];
    const MPI_Aint expected[] = {4 * 7, 100 + 4, 4 * 6, 8 + 1, 4 * 12, 50};
    MPI_Type_vector_c(3, 1, 3, MPI_LONG, &types[0]);
    MPI_Type_create_hvector(2, 1, 100, MPI_LONG, &types[1]);
    MPI_Type_indexed(2, (int[]){1, 2}, (int[]){0, 4}, MPI_LONG, &types[2]);
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 8},
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR}, &types[3]);
    MPI_Type_create_darray(2, 1, 1, (int[]){12}, (int[]){MPI_DISTRIBUTE_CYCLIC}, (int[]){2},
                           (int[]){2}, MPI_ORDER_C, MPI_LONG, &types[4]);
    MPI_Type_create_resized(MPI_LONG, 0, 50, &types[5]);
    MPI_File file = create_file(NULL);
    MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL);
    for (int i = 0; i < 6; i++) {
        MPI_Aint extent;
        MPI_Type_commit(&types[i]);
        MPI_File_get_type_extent(file, types[i], &extent);
        EXPECT(extent == expected[i]);
        MPI_Type_free(&types[i]);
    }
    MPI_File_close(&file);
}

/* The prefix picks ROMIO's code for NFS, which works on any file system. */
static void as_on_nfs(void)
{
    file_name = "nfs:file";
    writing_past_a_limit();
    one_rank_fails();
    reading_past_the_end();
    file_name = "file";
}

static void fatal_open(void)
{
    MPI_File file;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(WORLD, "missing", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
}

static void fatal_request(void)
{
    char data[BLOCK];
    MPI_File file = open_file(".", MPI_MODE_RDONLY, NULL);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    read_as(NONBLOCKING_ALL, file, data, BLOCK, MPI_BYTE, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    RUN_CASE(reading_a_folder);
    RUN_CASE(writing_past_a_limit);
    RUN_CASE(one_rank_fails);
    RUN_CASE(shared_pointer_fails);
    RUN_CASE(management_fails);
    RUN_CASE(reading_past_the_end);
    RUN_CASE(hints_given_back);
    RUN_CASE(external32_views);
    RUN_CASE(external32_extents);
    RUN_CASE(as_on_nfs);
    if (argc > 1) {
        RUN_CASE(fatal_open);
        RUN_CASE(fatal_request);
    }
    MPI_Finalize();
    if (rank == 0)
        puts("done");
    return 0;
}
