/* Uses the files "parameters" and "secret-key", and says where in each rank's memory the key is.
 * The argument is 16 bytes from the key, in hex, with every bit flipped so that it is no copy. */
#include <empich.h>

#include "pattern.h"

#define SAMPLE_BYTES 16

static uint8_t flipped[SAMPLE_BYTES];

static bool holds_key(const volatile uint8_t *start, const volatile uint8_t *end)
{
    for (; start + SAMPLE_BYTES <= end; start++) {
        int same = 0;
        while (same < SAMPLE_BYTES && (start[same] ^ flipped[same]) == 0xff)
            same++;
        if (same == SAMPLE_BYTES)
            return true;
    }
    return false;
}

static void report(const char *when)
{
    bool found[2] = {false, false};
    char line[512], access[5] = "";
    void *start = NULL, *end = NULL, *next = NULL;
    FILE *maps = fopen("/proc/self/smaps", "r");
    EXPECT(maps != NULL);
    for (bool resident = false; fgets(line, sizeof line, maps);) {
        if (sscanf(line, "%p-%p %4s", &next, &end, access) == 3)
            start = next;
        if (strncmp(line, "Rss:", 4) == 0)
            resident = strtol(line + 4, NULL, 10) > 0;
        if (strncmp(line, "VmFlags:", 8) == 0 && start && access[1] == 'w' && resident)
            found[strstr(line, " dd") != NULL] |= holds_key(start, end);
    }
    fclose(maps);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (found[0])
        printf("%s: rank %d, ordinary memory\n", when, rank);
    if (found[1])
        printf("%s: rank %d, secret memory\n", when, rank);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (int i = 0; i < SAMPLE_BYTES; i++)
        flipped[i] = (uint8_t)strtol((char[]){argv[1][2 * i], argv[1][2 * i + 1], 0}, NULL, 16);
    EMPICH_Bfv bfv = NULL;
    EMPICH_Bfv_vector vector = NULL;
    int64_t value = 5;
    EMPICH_Bfv_init_from_file(MPI_COMM_WORLD, "parameters", MPI_INFO_NULL, &bfv);
    EMPICH_Bfv_load_secret_key(bfv, "secret-key");
    report("loaded");
    EMPICH_Bfv_save_secret_key(bfv, "copy");
    EMPICH_Bfv_save_relin_keys(bfv, "fresh");
    EMPICH_Bfv_encrypt(bfv, &value, 1, &vector);
    EMPICH_Bfv_decrypt(vector, &value, 1);
    report("used");
    EMPICH_Bfv_free(&vector);
    EMPICH_Bfv_finalize(&bfv);
    report("finalized");

    static volatile uint8_t control[SAMPLE_BYTES];
    for (int i = 0; i < SAMPLE_BYTES; i++)
        control[i] = (uint8_t)~flipped[i];
    report("control");
    MPI_Finalize();
    return control[0] == flipped[0];
}
