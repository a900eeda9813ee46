#include "tools/info/paths.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "net/tree_shape.h"
#include "tools/cli.h"
#include "tools/info/result.h"
#include "tools/library.h"

typedef char host_name[MPI_MAX_PROCESSOR_NAME];

typedef struct {
    int rank, size;
} place;

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory) {
        fputs("empich info: out of memory; start one rank on each host\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, EM_EXIT_FAILED);
        exit(EM_EXIT_FAILED);
    }
    return memory;
}

/* ORs all ranks' bytes together. A collective might send over a broken path and end the job, so
 * this keeps to the tree that MPI_Init has shown to work. */
static void or_across_ranks(place self, void *bytes, int count)
{
    void *received = allocate((size_t)count, 1);
    int children = em_tree_child_count(self.rank, self.size);
    for (int i = 0; i < children; i++) {
        MPI_Recv(received, count, MPI_BYTE, em_tree_child(self.rank, i), 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
        MPI_Reduce_local(received, bytes, count, MPI_BYTE, MPI_BOR);
    }
    free(received);
    if (self.rank > 0) {
        int parent = em_tree_parent(self.rank);
        MPI_Send(bytes, count, MPI_BYTE, parent, 0, MPI_COMM_WORLD);
        MPI_Recv(bytes, count, MPI_BYTE, parent, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < children; i++)
        MPI_Send(bytes, count, MPI_BYTE, em_tree_child(self.rank, i), 0, MPI_COMM_WORLD);
}

static bool is_first_on_host(place self, host_name *names)
{
    for (int rank = 0; rank < self.rank; rank++)
        if (strcmp(names[rank], names[self.rank]) == 0)
            return false;
    return true;
}

/* Each host begins with the next one, so that they do not all connect to one host at once. */
static void try_paths(place self, host_name *names, const bool *is_first, json_object *failures)
{
    for (int step = 1; step < self.size; step++) {
        int peer = (self.rank + step) % self.size;
        char cause[MPI_MAX_ERROR_STRING] = "";
        if (!is_first[peer] || MPIX_Check_encrypted_path(peer, cause) == MPI_SUCCESS)
            continue;
        json_object *failure = json_object_new_object();
        em_result_add(failure, "from", json_object_new_string(names[self.rank]));
        em_result_add(failure, "to", json_object_new_string(names[peer]));
        em_result_add(failure, "cause", json_object_new_string(cause));
        json_object_array_add(failures, failure);
    }
}

static void receive_failures(int child, json_object *failures)
{
    MPI_Status status;
    int size = 0;
    MPI_Probe(child, 0, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_CHAR, &size);
    char *text = allocate((size_t)size + 1, 1);
    MPI_Recv(text, size, MPI_CHAR, child, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    json_object *received = json_tokener_parse(text);
    for (size_t i = 0; i < json_object_array_length(received); i++)
        json_object_array_add(failures, json_object_get(json_object_array_get_idx(received, i)));
    json_object_put(received);
    free(text);
}

static void gather_failures(place self, json_object *failures)
{
    for (int i = 0; i < em_tree_child_count(self.rank, self.size); i++)
        receive_failures(em_tree_child(self.rank, i), failures);
    if (self.rank == 0)
        return;
    const char *text = json_object_to_json_string(failures);
    MPI_Send(text, (int)strlen(text), MPI_CHAR, em_tree_parent(self.rank), 0, MPI_COMM_WORLD);
}

int em_info_check_paths(json_object *failures)
{
    place self = {0};
    MPI_Comm_rank(MPI_COMM_WORLD, &self.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &self.size);

    int length = 0;
    host_name *names = allocate((size_t)self.size, sizeof *names);
    MPI_Get_processor_name(names[self.rank], &length);
    or_across_ranks(self, names, self.size * (int)sizeof *names);

    bool *is_first = allocate((size_t)self.size, sizeof(bool));
    is_first[self.rank] = is_first_on_host(self, names);
    or_across_ranks(self, is_first, self.size * (int)sizeof(bool));

    if (is_first[self.rank])
        try_paths(self, names, is_first, failures);
    gather_failures(self, failures);
    /* No rank may finalize while another is still connecting to it. */
    or_across_ranks(self, &(char){0}, 1);

    int hosts = 0;
    for (int rank = 0; rank < self.size; rank++)
        hosts += is_first[rank];
    free(is_first);
    free(names);
    return hosts;
}
