/* Uses the MPIX calls and the refused ones, and has rank 0 print what they say. */
#include "pattern.h"

static void print_facts(void)
{
    MPI_Info info;
    int count;
    EXPECT(MPIX_Get_encryption_info(&info) == MPI_SUCCESS);
    MPI_Info_get_nkeys(info, &count);
    for (int i = 0; i < count; i++) {
        char key[MPI_MAX_INFO_KEY], value[MPI_MAX_INFO_VAL];
        int length = sizeof value, found;
        MPI_Info_get_nthkey(info, i, key);
        MPI_Info_get_string(info, key, &length, value, &found);
        printf("%s=%s\n", key, value);
    }
    MPI_Info_free(&info);
}

static void expect_refusal(int error, const char *cure)
{
    char text[MPI_MAX_ERROR_STRING];
    int length, error_class;
    MPI_Error_class(error, &error_class);
    MPI_Error_string(error, text, &length);
    EXPECT(error_class == MPI_ERR_UNSUPPORTED_OPERATION && strstr(text, cure));
    EXPECT(strstr(text, "Unsupported operation") == text && !strstr(text, "**"));
}

static void try_refused_calls(void)
{
    MPIX_Stream stream;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    expect_refusal(MPIX_Stream_create(MPI_INFO_NULL, &stream), "Use MPIX_STREAM_NULL");
}

int main(int argc, char **argv)
{
    int rank, size;
    char why[MPI_MAX_ERROR_STRING];
    EXPECT(MPIX_Query_encryption_support() == 1);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int peer = 0; peer < size; peer++)
        EXPECT(MPIX_Check_encrypted_path(peer, why) == MPI_SUCCESS);
    EXPECT(MPIX_Check_encrypted_path(size, why) != MPI_SUCCESS && strstr(why, "no rank"));
    try_refused_calls();
    if (rank == 0)
        print_facts();
    MPI_Finalize();
    return 0;
}
