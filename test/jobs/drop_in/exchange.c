/* Rank 0 sends a phrase to rank 1, which prints it with the library's version. With -DWITH_OPENSSL,
 * OpenSSL works in the same process before, during and after MPI. Also compiles as C++. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITH_OPENSSL
#include <openssl/evp.h>
#include <openssl/rand.h>

static void use_openssl(void)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    if (strncmp(OpenSSL_version(OPENSSL_VERSION), "OpenSSL 3", 9) != 0 ||
        !RAND_bytes(digest, sizeof digest) ||
        !EVP_Digest("abc", 3, digest, NULL, EVP_sha256(), NULL) ||
        memcmp(digest, "\xba\x78\x16\xbf\x8f\x01\xcf\xea", 8) != 0)
        abort();
}
#else
static void use_openssl(void)
{
}
#endif

int main(int argc, char **argv)
{
    char phrase[32] = "", version[MPI_MAX_LIBRARY_VERSION_STRING];
    int rank, length;
    use_openssl();
    MPI_Init(&argc, &argv);
    use_openssl();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        (void)snprintf(phrase, sizeof phrase, "a private phrase");
    MPI_Bcast(phrase, sizeof phrase, MPI_CHAR, 0, MPI_COMM_WORLD);
    MPI_Get_library_version(version, &length);
    if (rank == 1)
        printf("received %s\n%s\n", phrase + 2, version);
    MPI_Finalize();
    use_openssl();
    return 0;
}
