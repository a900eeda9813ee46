#include "tools/info.h"

#include "crypto/aead.h"
#include "tools/cli.h"

#include <getopt.h>
#include <glob.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WHY "_why"

enum { LARGE_RECORD = 64 << 10, SMALL_RECORD = 64, BATCHES = 20, SEALS_PER_BATCH = 100 };

static void show_help(void)
{
    puts("Usage: [mpiexec ...] empich info\n"
         "       empich info PROGRAM\n"
         "Show the cipher, wire, interface, threads, key source and tuning table that a job would\n"
         "use, and why. Under mpiexec, check that every host reaches and authenticates every\n"
         "other. With PROGRAM, say which MPI library it would load; it is not run.\n\n"
         "  -h, --help  show this text\n\n"
         "Exit status: 0 if all is well, 1 if a host cannot be reached or PROGRAM would not run\n"
         "encrypted, 2 for a mistake in the options.");
}

/* The fact called `key`, or "". */
static const char *get_fact(MPI_Info facts, const char *key, char value[MPI_MAX_INFO_VAL + 1])
{
    int capacity = MPI_MAX_INFO_VAL + 1;
    int found = 0;
    MPI_Info_get_string(facts, key, &capacity, value, &found);
    return found ? value : "";
}

static void show_facts(MPI_Info facts)
{
    int count = 0;
    MPI_Info_get_nkeys(facts, &count);
    for (int i = 0; i < count; i++) {
        char key[MPI_MAX_INFO_KEY + sizeof WHY];
        char value[MPI_MAX_INFO_VAL + 1];
        MPI_Info_get_nthkey(facts, i, key);
        if (strstr(key, WHY))
            continue;
        printf("%-12s %s", key, get_fact(facts, key, value));
        memcpy(key + strlen(key), WHY, sizeof WHY);
        if (*get_fact(facts, key, value))
            printf(" (%s)", value);
        putchar('\n');
    }
}

/* Seconds to seal one record of `size` bytes, in the least disturbed batch. The key protects
 * nothing. */
static double time_sealing(size_t size)
{
    static uint8_t plain[LARGE_RECORD];
    static uint8_t sealed[LARGE_RECORD];
    uint8_t tag[EM_TAG_BYTES];
    em_aead aead;
    em_aead_init(&aead, (uint8_t[EM_KEY_BYTES]){0});

    uint64_t counter = 0;
    double fastest = INFINITY;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = MPI_Wtime();
        for (int i = 0; i < SEALS_PER_BATCH; i++)
            em_aead_seal(&aead, em_nonce_from_counter(counter++), NULL, 0, plain, size, sealed,
                         tag);
        fastest = fmin(fastest, MPI_Wtime() - start);
    }
    return fastest / SEALS_PER_BATCH;
}

static void show_speed(void)
{
    double large = time_sealing(LARGE_RECORD);
    double small = time_sealing(SMALL_RECORD);
    printf("%-12s %.1f GB/s on one core, %.0f ns for %d bytes (measured just now)\n", "speed",
           LARGE_RECORD / large / 1e9, small * 1e9, SMALL_RECORD);
}

static void show_unused_rdma(MPI_Info facts)
{
    char wire[MPI_MAX_INFO_VAL + 1];
    glob_t devices;
    if (strcmp(get_fact(facts, "wire", wire), "tcp") != 0 ||
        glob("/sys/class/infiniband/*", 0, NULL, &devices) != 0)
        return;
    for (size_t i = 0; i < devices.gl_pathc; i++)
        printf("%-12s the tcp wire leaves RDMA device %s unused; try MPIR_CVAR_ENCRYPT_WIRE=ucx\n",
               "note", strrchr(devices.gl_pathv[i], '/') + 1);
    globfree(&devices);
}

static int describe_job(void)
{
    int rank = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        MPI_Info facts = MPI_INFO_NULL;
        MPIX_Get_encryption_info(&facts);
        show_facts(facts);
        show_speed();
        show_unused_rdma(facts);
        MPI_Info_free(&facts);
        fflush(stdout);
    }
    int status = em_cli_finish(em_info_check_paths());
    MPI_Finalize();
    return status;
}

int em_info_main(int argc, char **argv)
{
    static const struct option known[] = {{"help", no_argument, NULL, 'h'}, {0}};
    int code = getopt_long(argc, argv, ":h", known, NULL);
    if (code == 'h') {
        show_help();
        return em_cli_finish(EM_EXIT_OK);
    }
    if (code != -1)
        em_cli_refuse_option("info", code, argv);
    if (argc - optind > 1)
        em_cli_refuse("info", "name one program, without its arguments");
    return optind < argc ? em_cli_finish(em_info_check_program(argv[optind])) : describe_job();
}
