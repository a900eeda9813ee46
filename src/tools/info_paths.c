/* The host-to-host check of `empich info`. */
#include "net/tree_shape.h"
#include "tools/cli.h"
#include "tools/info.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
static void merge(place self, void *bytes, int count)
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

/* Each host starts after itself, so that they do not all knock at one door. */
static bool reaches_all(place self, host_name *names, const bool *speaks_for_host)
{
    bool all = true;
    for (int step = 1; step < self.size; step++) {
        int peer = (self.rank + step) % self.size;
        char why[MPI_MAX_ERROR_STRING] = "";
        if (speaks_for_host[peer] && MPIX_Check_encrypted_path(peer, why) != MPI_SUCCESS) {
            printf("%-12s %s cannot reach %s: %s\n", "FAILED", names[self.rank], names[peer], why);
            fflush(stdout);
            all = false;
        }
    }
    return all;
}

static void conclude(int hosts, bool failed)
{
    printf("%-12s ", "hosts");
    if (failed)
        printf("%d, and some cannot reach others: check routes, firewalls and "
               "MPIR_CVAR_ENCRYPT_IFACE\n",
               hosts);
    else if (hosts == 1)
        puts("1; start this under mpiexec on several to check the paths between them");
    else
        printf("%d, and each reaches and authenticates every other\n", hosts);
}

int em_info_check_paths(void)
{
    place self = {0};
    MPI_Comm_rank(MPI_COMM_WORLD, &self.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &self.size);

    int length = 0;
    host_name *names = allocate((size_t)self.size, sizeof *names);
    MPI_Get_processor_name(names[self.rank], &length);
    merge(self, names, self.size * (int)sizeof *names);

    bool *speaks_for_host = allocate((size_t)self.size, sizeof(bool));
    speaks_for_host[self.rank] = is_first_on_host(self, names);
    merge(self, speaks_for_host, self.size * (int)sizeof(bool));

    bool failed = speaks_for_host[self.rank] && !reaches_all(self, names, speaks_for_host);
    merge(self, &failed, sizeof failed);

    int hosts = 0;
    for (int rank = 0; rank < self.size; rank++)
        hosts += speaks_for_host[rank];
    if (self.rank == 0)
        conclude(hosts, failed);
    free(speaks_for_host);
    free(names);
    return failed ? EM_EXIT_FAILED : EM_EXIT_OK;
}
