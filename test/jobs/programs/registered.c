/* Fills its heap, stack and messages with a marker, and watches every page that is registered with
 * an RDMA device: at that moment, after each exchange, and when it is given up. Link it with
 * -rdynamic, so that UCX calls this file's ibv_ functions. Each of two ranks prints a line of JSON.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>

#include "pattern.h"

#define MARKER 0x5a3c96e14d0b7e15
#define PAGE 4096
#define WORDS_MAX (1 << 17)
#define REGIONS_MAX 256

typedef struct {
    void *handle; /* NULL once it is given up */
    const uint64_t *start, *end;
} region;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static region regions[REGIONS_MAX];
static int region_count, used_before, with_plaintext;
static long registered_kib;

static void *real(const char *name)
{
    return dlsym(dlopen("libibverbs.so.1", RTLD_NOW), name);
}

/* Plaintext may have been copied to any alignment. */
static void inspect(const region *pages)
{
    size_t size = (size_t)(pages->end - pages->start) * sizeof(uint64_t);
    /* A registration cache can outlast a mapping. */
    bool is_mapped = msync((void *)pages->start, size, MS_ASYNC) == 0;
    with_plaintext += is_mapped && memmem(pages->start, size, &(uint64_t){MARKER}, 8);
}

static long kib_of(const region *pages)
{
    return (pages->end - pages->start) / (long)(1024 / sizeof(uint64_t));
}

static region *find(const void *handle)
{
    for (int i = 0; i < region_count; i++) {
        if (regions[i].handle == handle)
            return &regions[i];
    }
    return NULL;
}

static void *note(void *handle, const char *start, size_t size)
{
    /* On-demand paging asks for the whole address space. */
    EXPECT(start != NULL && size < (size_t)1 << 32);
    pthread_mutex_lock(&mutex);
    /* One of the library's two entries may call the other. */
    if (handle && !find(handle)) {
        EXPECT(region_count < REGIONS_MAX);
        const char *end = start + size;
        region *pages = &regions[region_count++];
        *pages = (region){handle, (const uint64_t *)(start - (uintptr_t)start % PAGE),
                          (const uint64_t *)(end + -(uintptr_t)end % PAGE)};
        uint64_t any_bits = 0;
        for (const uint64_t *word = pages->start; word < pages->end; word++)
            any_bits |= *word;
        used_before += any_bits != 0;
        registered_kib += kib_of(pages);
        inspect(pages);
    }
    pthread_mutex_unlock(&mutex);
    return handle;
}

void *ibv_reg_mr(void *domain, void *start, size_t size, int access)
{
    __typeof__(ibv_reg_mr) *call = real("ibv_reg_mr");
    return note(call(domain, start, size, access), start, size);
}

void *ibv_reg_mr_iova2(void *domain, void *start, size_t size, uint64_t base, unsigned access)
{
    __typeof__(ibv_reg_mr_iova2) *call = real("ibv_reg_mr_iova2");
    return note(call(domain, start, size, base, access), start, size);
}

int ibv_dereg_mr(void *handle)
{
    pthread_mutex_lock(&mutex);
    region *pages = find(handle);
    if (pages) {
        inspect(pages);
        registered_kib -= kib_of(pages);
        pages->handle = NULL;
    }
    pthread_mutex_unlock(&mutex);
    __typeof__(ibv_dereg_mr) *call = real("ibv_dereg_mr");
    return call(handle);
}

static void inspect_all(void)
{
    pthread_mutex_lock(&mutex);
    for (int i = 0; i < region_count; i++) {
        if (regions[i].handle)
            inspect(&regions[i]);
    }
    pthread_mutex_unlock(&mutex);
}

static uint64_t *fill(volatile uint64_t *words, size_t count)
{
    EXPECT(words != NULL);
    for (size_t i = 0; i < count; i++)
        words[i] = MARKER;
    return (uint64_t *)words;
}

/* Whatever malloc hands out from now on has held plaintext. */
static void soil_heap(void)
{
    size_t size = 24 << 20;
    EXPECT(mallopt(M_MMAP_MAX, 0) && mallopt(M_TRIM_THRESHOLD, 1 << 30));
    free(fill(malloc(size), size / sizeof(uint64_t)));
}

static void exchange(uint64_t *out, uint64_t *in, int words, int other)
{
    memset(in, 0, (size_t)words * sizeof *in);
    MPI_Sendrecv(out, words, MPI_UINT64_T, other, 0, in, words, MPI_UINT64_T, other, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    EXPECT(in[0] == MARKER && in[words - 1] == MARKER);
    MPI_Allreduce(out, in, words, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD);
    EXPECT(in[words - 1] == MARKER);
    inspect_all();
}

static void put(uint64_t *out, uint64_t *in, int other)
{
    MPI_Win window;
    MPI_Win_create(in, WORDS_MAX * sizeof *in, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, WORDS_MAX / 8, MPI_UINT64_T, other, 0, WORDS_MAX / 8, MPI_UINT64_T, window);
    MPI_Win_fence(0, window);
    inspect_all();
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    soil_heap();
    MPI_Init(&argc, &argv);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    uint64_t on_stack[WORDS_MAX], *on_heap = malloc(sizeof on_stack);
    fill(on_stack, WORDS_MAX);
    for (int words = 4; words <= WORDS_MAX; words *= 32)
        exchange(on_stack, on_heap, words, 1 - rank);
    put(on_stack, on_heap, 1 - rank);
    /* The kernel's own count shows a registration that went past this file. */
    long seen_kib = registered_kib, pinned_kib = status_kib("VmPin:");
    MPI_Finalize();
    printf("{\"seen_kib\": %ld, \"pinned_kib\": %ld, \"used_before\": %d, \"plaintext\": %d}\n",
           seen_kib, pinned_kib, used_before, with_plaintext);
    free(on_heap);
    return 0;
}
