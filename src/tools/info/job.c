#include "tools/info/job.h"

#include <glob.h>
#include <stdio.h>
#include <string.h>

#include "tools/cli.h"
#include "tools/info/ciphers.h"
#include "tools/info/paths.h"
#include "tools/info/search.h"
#include "tools/library.h"

/* The fact NAME_why gives the reason for the fact NAME. */
#define WHY "_why"

static json_object *read_facts(void)
{
    json_object *facts = json_object_new_object();
    MPI_Info info = MPI_INFO_NULL;
    int count = 0;
    MPIX_Get_encryption_info(&info);
    MPI_Info_get_nkeys(info, &count);
    for (int i = 0; i < count; i++) {
        char name[MPI_MAX_INFO_KEY + 1], text[MPI_MAX_INFO_VAL + 1] = "";
        int capacity = sizeof text, found = 0;
        MPI_Info_get_nthkey(info, i, name);
        MPI_Info_get_string(info, name, &capacity, text, &found);
        em_result_add(facts, name, json_object_new_string(text));
    }
    MPI_Info_free(&info);
    return facts;
}

static json_object *note_unused_rdma(json_object *facts)
{
    json_object *notes = json_object_new_array();
    glob_t devices;
    if (strcmp(em_result_text_of(facts, "wire"), "tcp") != 0 ||
        glob("/sys/class/infiniband/*", 0, NULL, &devices) != 0)
        return notes;
    for (size_t i = 0; i < devices.gl_pathc; i++)
        json_object_array_add(
            notes, em_result_string(
                       "the tcp wire leaves RDMA device %s unused; try MPIR_CVAR_ENCRYPT_WIRE=ucx",
                       strrchr(devices.gl_pathv[i], '/') + 1));
    globfree(&devices);
    return notes;
}

static void describe_rank(json_object *result)
{
    json_object *facts = em_result_add(result, "facts", read_facts());
    json_object *notes = em_result_add(result, "notes", note_unused_rdma(facts));
    em_info_time_ciphers(result, em_result_text_of(facts, "cipher"), notes);
    em_result_add(result, "warnings", em_info_path_warnings());
}

static void print_rank(json_object *result)
{
    json_object *facts = json_object_object_get(result, "facts");
    json_object_object_foreach(facts, name, text)
    {
        if (strstr(name, WHY))
            continue;
        char why[MPI_MAX_INFO_KEY + sizeof WHY];
        snprintf(why, sizeof why, "%s" WHY, name);
        printf("%-12s %s", name, json_object_get_string(text));
        if (*em_result_text_of(facts, why))
            printf(" (%s)", em_result_text_of(facts, why));
        putchar('\n');
    }
    em_info_print_ciphers(result);
    em_result_print_lines("note", json_object_object_get(result, "notes"));
    em_result_print_lines("warning", json_object_object_get(result, "warnings"));
    /* A path that fails may take as long as the timeout. */
    fflush(stdout);
}

static void print_paths(int hosts, json_object *failures)
{
    for (size_t i = 0; i < json_object_array_length(failures); i++) {
        json_object *failure = json_object_array_get_idx(failures, i);
        printf("%-12s %s cannot reach %s: %s\n", "FAILED", em_result_text_of(failure, "from"),
               em_result_text_of(failure, "to"), em_result_text_of(failure, "cause"));
    }
    printf("%-12s ", "hosts");
    if (json_object_array_length(failures) > 0)
        printf("%d, and some cannot reach others: check routes, firewalls and "
               "MPIR_CVAR_ENCRYPT_IFACE\n",
               hosts);
    else if (hosts == 1)
        puts("1; start this under mpiexec on several to check the paths between them");
    else
        printf("%d, and each reaches and authenticates every other\n", hosts);
}

int em_info_describe_job(em_info_format format)
{
    int rank = 0, ranks = 0;
    em_require_our_library("info");
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    json_object *result = em_result_new();
    if (rank == 0)
        describe_rank(result);
    if (rank == 0 && format == EM_INFO_TEXT)
        print_rank(result);

    json_object *failures = json_object_new_array();
    int hosts = em_info_check_paths(failures);
    em_result_add(result, "ranks", json_object_new_int(ranks));
    em_result_add(result, "hosts", json_object_new_int(hosts));
    em_result_add(result, "failures", failures);
    if (rank == 0 && format == EM_INFO_TEXT)
        print_paths(hosts, failures);
    else if (rank == 0)
        em_result_print_json(result);

    int status = em_cli_finish(json_object_array_length(failures) ? EM_EXIT_FAILED : EM_EXIT_OK);
    json_object_put(result);
    MPI_Finalize();
    return status;
}
