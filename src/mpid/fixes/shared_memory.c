#include "mpid/fixes/shared_memory.h"

#include <pthread.h>

#include "job/abort.h"
#include "shm/region.h"

#define NAMESPACE_TEXT_BYTES 32

typedef struct {
    void *memory;
    size_t size;
    em_region_kind kind;
    UT_hash_handle hh;
} mapping;

static mapping *mappings;
static pthread_mutex_t mappings_mutex = PTHREAD_MUTEX_INITIALIZER;

/* A round lasts from a start of MPI to its end. With sessions a process may have several. */
static int round_number;
static bool shares_system_v;
static em_region_name first_name;

static void *remember(void *memory, size_t size, const em_region_name *name)
{
    mapping *added = em_alloc(sizeof *added);
    *added = (mapping){.memory = memory, .size = size, .kind = name->kind};
    pthread_mutex_lock(&mappings_mutex);
    HASH_ADD_PTR(mappings, memory, added, MPL_MEM_SHM);
    pthread_mutex_unlock(&mappings_mutex);
    return memory;
}

void em_unshare(void *memory)
{
    mapping *found;
    pthread_mutex_lock(&mappings_mutex);
    HASH_FIND_PTR(mappings, &memory, found);
    if (found)
        HASH_DEL(mappings, found);
    pthread_mutex_unlock(&mappings_mutex);
    if (found)
        em_region_detach(found->kind, found->memory, found->size);
    free(found);
}

/* The launcher carries each rank's IPC namespace, under a key that can be set only once. */
static void make_key(char *key, size_t capacity, int rank)
{
    snprintf(key, capacity, "empich-ipc-%d-%d", round_number, rank);
}

static void describe_namespace(char text[NAMESPACE_TEXT_BYTES])
{
    snprintf(text, NAMESPACE_TEXT_BYTES, "%ju", em_region_namespace());
}

void em_shared_memory_start(void)
{
    round_number++;
    if (MPIR_Process.local_rank == 0)
        return;
    char key[64], own[NAMESPACE_TEXT_BYTES];
    make_key(key, sizeof key, MPIR_Process.rank);
    describe_namespace(own);
    if (MPIR_pmi_kvs_put(key, own) != MPI_SUCCESS)
        em_abort("rank %d has lost its launcher.", MPIR_Process.rank);
}

static bool node_has_one_namespace(void)
{
    char key[64], own[NAMESPACE_TEXT_BYTES], other[NAMESPACE_TEXT_BYTES];
    describe_namespace(own);
    for (int i = 1; i < MPIR_Process.local_size; i++) {
        int rank = MPIR_Process.node_local_map[i];
        make_key(key, sizeof key, rank);
        if (MPIR_pmi_kvs_get(rank, key, other, sizeof other) != MPI_SUCCESS ||
            strncmp(own, other, sizeof own) != 0)
            return false;
    }
    return em_region_namespace() != 0;
}

static void *create(int ranks, size_t size, em_region_name *name, em_error *error)
{
    em_region_kind kind = ranks == 1        ? EM_REGION_PRIVATE
                          : shares_system_v ? EM_REGION_SYSTEM_V
                                            : EM_REGION_FILE;
    return em_region_create(kind, size, name, error);
}

static void *create_at_start(size_t size, em_region_name *name)
{
    em_error error;
    void *memory = create(MPIR_Process.local_size, size, name, &error);
    if (!memory)
        em_abort("rank %d %s", MPIR_Process.rank, error.text);
    return remember(memory, size, name);
}

static void *attach_at_start(size_t size, const em_region_name *name)
{
    em_error error;
    void *memory = em_region_attach(name, size, &error);
    if (!memory) {
        em_region_unlink(name);
        em_abort("rank %d %s", MPIR_Process.rank, error.text);
    }
    return remember(memory, size, name);
}

void *em_share_first(size_t size)
{
    void *memory = NULL;
    if (MPIR_Process.local_rank == 0) {
        shares_system_v = node_has_one_namespace();
        memory = create_at_start(size, &first_name);
    }
    if (MPIR_pmi_bcast(&first_name, sizeof first_name, MPIR_PMI_DOMAIN_LOCAL) != MPI_SUCCESS)
        em_abort("rank %d has lost its launcher.", MPIR_Process.rank);
    shares_system_v = first_name.kind == EM_REGION_SYSTEM_V;
    return memory ? memory : attach_at_start(size, &first_name);
}

void em_share_first_end(void)
{
    em_region_unlink(&first_name);
}

void *em_share_at_start(size_t size)
{
    em_region_name name;
    void *memory = NULL;
    /* The others may still be reading what the first rank put last. */
    MPIDU_Init_shm_barrier();
    if (MPIR_Process.local_rank == 0) {
        memory = create_at_start(size, &name);
        MPIDU_Init_shm_put(&name, sizeof name);
    }
    MPIDU_Init_shm_barrier();
    MPIDU_Init_shm_get(0, sizeof name, &name);
    if (!memory)
        memory = attach_at_start(size, &name);
    MPIDU_Init_shm_barrier();
    em_region_unlink(&name);
    return memory;
}

/* The _impl collectives use messages alone. ch4's would ask for shared memory in turn. */
static void broadcast(void *bytes, size_t size, int root, MPIR_Comm *comm)
{
    if (MPIR_Bcast_impl(bytes, (MPI_Aint)size, MPI_BYTE, root, comm, EM_ERROR_FLAG_NONE))
        em_abort("rank %d met an MPI error while it set up shared memory.", MPIR_Process.rank);
}

/* If any rank has failed, all get the `error` of one that has. */
static bool has_any_failed(MPIR_Comm *comm, bool has_failed, em_error *error)
{
    int failed_rank = has_failed ? comm->rank : -1;
    if (MPIR_Allreduce_impl(MPI_IN_PLACE, &failed_rank, 1, MPI_INT, MPI_MAX, comm,
                            EM_ERROR_FLAG_NONE))
        em_abort("rank %d met an MPI error while it set up shared memory.", MPIR_Process.rank);
    if (failed_rank >= 0)
        broadcast(error, sizeof *error, failed_rank, comm);
    return failed_rank >= 0;
}

/* `node` is NULL for a rank that is alone on its node. */
static void *share(MPIR_Comm *node, size_t size, em_error *error)
{
    em_region_name name = {0};
    void *memory = NULL;
    if (!node || node->rank == 0)
        memory = create(node ? node->local_size : 1, size, &name, error);
    if (node) {
        broadcast(&name, sizeof name, 0, node);
        bool must_map = node->rank == 0 || name.kind != EM_REGION_NONE;
        if (node->rank != 0 && must_map)
            memory = em_region_attach(&name, size, error);
        bool has_failed = has_any_failed(node, must_map && !memory, error);
        em_region_unlink(&name);
        if (has_failed && memory) {
            em_region_detach(name.kind, memory, size);
            memory = NULL;
        }
    }
    return memory ? remember(memory, size, &name) : NULL;
}

static int as_mpi_error(const em_error *error)
{
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, "shared memory", __LINE__,
                                MPI_ERR_NO_MEM, "**nomem", "A rank %s", error->text);
}

int em_try_to_share(MPIR_Comm *node, size_t size, void **memory)
{
    em_error error = {0};
    *memory = share(node, size, &error);
    return *memory ? MPI_SUCCESS : as_mpi_error(&error);
}

void *em_share(MPIR_Comm *node, size_t size)
{
    em_error error = {0};
    void *memory = share(node, size, &error);
    if (!memory)
        em_abort("a rank on the host of rank %d %s", MPIR_Process.rank, error.text);
    return memory;
}

int em_allocate_window(MPIR_Comm *comm, bool must_share, size_t node_size, size_t own_size,
                       void **shared, void **own)
{
    em_error error = {0};
    *own = NULL;
    *shared = node_size > 0 ? share(comm->node_comm, node_size, &error) : NULL;
    bool has_failed = node_size > 0 && !*shared;
    if (has_failed && !must_share)
        has_failed = own_size > 0 && !(*own = calloc(1, own_size));
    if (!has_any_failed(comm, has_failed, &error))
        return MPI_SUCCESS;
    em_unshare(*shared);
    free(*own);
    *shared = *own = NULL;
    return as_mpi_error(&error);
}
