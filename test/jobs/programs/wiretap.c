/* wiretap START FILE [WORDS FAMILY...]...
 *
 * Makes every call of the families named, each with buffers of WORDS copies of an 8-byte marker of
 * its own, and prints the markers for a wiretap to look for. The first and the last rank must be on
 * different hosts. START is init, thread or session; FILE is scratch for MPI-IO. */
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "../../support/check.h"
#include "session.h"

#define WORD MPI_UINT64_T
#define RANKS_MAX 8
#define SECRET_TAG 0x0b7e1516

static MPI_Comm world;
static MPI_Request request;
static const char *file_name;
static int rank, size, last, words;
static uint64_t marker, *out, *in;

/* Sums of `out` over any ranks give the marker or zero. */
static void begin(const char *name, bool is_summed)
{
    static unsigned number;
    marker = 0x0000005a3c96e14d | (uint64_t)(++number + 0x1000) << 40;
    for (size_t i = 0; i < (size_t)2 * words * size; i++) {
        out[i] = is_summed && rank > 0 ? 0 : marker;
        in[i] = 0;
    }
    if (rank == 0)
        printf("%s %llx\n", name, (unsigned long long)marker);
    MPI_Barrier(world);
}

static void finish(void)
{
    MPI_Barrier(world);
    CHECK(rank != last || (in[0] == marker && in[words - 1] == marker));
}

#define CASE(name, is_summed, ...)                                                                 \
    for (bool once = (begin(name, is_summed), true); once; once = false) {                         \
        __VA_ARGS__;                                                                               \
        finish();                                                                                  \
    }

/* The first rank does one thing, and the last another. */
#define PAIR(name, first, second)                                                                  \
    CASE(name, false, rank == 0 ? (first) : rank == last ? (second) : 0)

static int await(void)
{
    return MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static int run_persistent(void)
{
    MPI_Start(&request);
    await();
    return MPI_Request_free(&request);
}

static MPI_Datatype every_other_word(void)
{
    MPI_Datatype type;
    MPI_Type_vector(words, 1, 2, WORD, &type);
    MPI_Type_commit(&type);
    return type;
}

#define TO_LAST out, words, WORD, last, 1, world
#define FROM_FIRST in, words, WORD, 0, 1, world
#define RECEIVE MPI_Recv(FROM_FIRST, MPI_STATUS_IGNORE)
#define SEND_MODE(blocking, nonblocking)                                                           \
    POSTED(#blocking, MPI_##blocking(TO_LAST))                                                     \
    POSTED(#nonblocking, (MPI_##nonblocking(TO_LAST, &request), await()))                          \
    POSTED(#blocking "_init", (MPI_##blocking##_init(TO_LAST, &request), run_persistent()))
#define POSTED(name, send)                                                                         \
    CASE(name, false, rank == last ? MPI_Irecv(FROM_FIRST, &request) : 0, MPI_Barrier(world),      \
         rank == 0 ? (send) : await())

static void send_modes(void)
{
    int capacity = 3 * (words * 8 + MPI_BSEND_OVERHEAD);
    void *buffer = malloc((size_t)capacity);
    MPI_Buffer_attach(buffer, capacity);
    SEND_MODE(Send, Isend)
    SEND_MODE(Ssend, Issend)
    SEND_MODE(Rsend, Irsend)
    SEND_MODE(Bsend, Ibsend)
    MPI_Buffer_detach(&buffer, &capacity);
    free(buffer);
}

static void receive_modes(void)
{
    MPI_Message message;
    MPI_Status status;
    MPI_Datatype strided = every_other_word();
    PAIR("Recv_any", MPI_Send(TO_LAST),
         MPI_Recv(in, words, WORD, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &status))
    PAIR("Probe", MPI_Send(TO_LAST), (MPI_Probe(0, 1, world, &status), RECEIVE))
    PAIR(
        "Mrecv", MPI_Send(TO_LAST),
        (MPI_Mprobe(0, 1, world, &message, &status), MPI_Mrecv(in, words, WORD, &message, &status)))
    PAIR("Recv_init", MPI_Send(TO_LAST), (MPI_Recv_init(FROM_FIRST, &request), run_persistent()))
    PAIR("Send_c", MPI_Send_c(TO_LAST), RECEIVE)
    PAIR("Send_vector", MPI_Send(out, 1, strided, last, 1, world), RECEIVE)
    MPI_Type_free(&strided);
}

static void exchanges(void)
{
    int next = (rank + 1) % size, previous = (rank + last) % size;
    MPI_Status status;
    CASE("Sendrecv", false,
         MPI_Sendrecv(out, words, WORD, next, 1, in, words, WORD, previous, 1, world, &status))
    CASE("Isendrecv", false,
         MPI_Isendrecv(out, words, WORD, next, 1, in, words, WORD, previous, 1, world, &request),
         await())
    CASE("Sendrecv_replace", false, memcpy(in, out, rank == last ? 0 : 8 * (size_t)words),
         MPI_Sendrecv_replace(in, words, WORD, next, 1, previous, 1, world, &status))
}

static void partitioned(void)
{
    PAIR("Psend_init",
         (MPI_Psend_init(out, 2, words, WORD, last, 1, world, MPI_INFO_NULL, &request),
          MPI_Start(&request), MPI_Pready_range(0, 1, request), await(),
          MPI_Request_free(&request)),
         (MPI_Precv_init(in, 2, words, WORD, 0, 1, world, MPI_INFO_NULL, &request),
          run_persistent()))
}

/* A tag is too short to be unique in ciphertext, so it is sent often enough to count. */
static void envelopes(void)
{
    for (int i = 0; i < 100 && (rank == 0 || rank == last); i++)
        MPI_Sendrecv(NULL, 0, WORD, last - rank, SECRET_TAG, NULL, 0, WORD, last - rank, SECRET_TAG,
                     world, MPI_STATUS_IGNORE);
    MPI_Comm part;
    begin("Comm_split", false); /* its colour and key travel side by side */
    MPI_Comm_split(world, (int)(uint32_t)marker, (int)(marker >> 32), &part);
    MPI_Comm_free(&part);
}

#define COLLECTIVE(blocking, nonblocking, is_summed, ...)                                          \
    CASE(#blocking, is_summed, MPI_##blocking(__VA_ARGS__))                                        \
    CASE(#nonblocking, is_summed, MPI_##nonblocking(__VA_ARGS__, &request), await())               \
    CASE(#blocking "_init", is_summed,                                                             \
         MPI_##blocking##_init(__VA_ARGS__, MPI_INFO_NULL, &request), run_persistent())

static int counts[RANKS_MAX], offsets[RANKS_MAX], byte_offsets[RANKS_MAX];
static MPI_Aint long_offsets[RANKS_MAX];
static MPI_Datatype types[RANKS_MAX];

static void allreduce(void)
{
    COLLECTIVE(Allreduce, Iallreduce, true, out, in, words, WORD, MPI_SUM, world)
    CASE("Allreduce_max", false, MPI_Allreduce(out, in, words, WORD, MPI_MAX, world))
    CASE("Allreduce_in_place", true, memcpy(in, out, 8 * (size_t)words),
         MPI_Allreduce(MPI_IN_PLACE, in, words, WORD, MPI_BXOR, world))
}

/* An erroneous call, in which one rank's count is short. It may fail in any way but by leaking. */
static void unequal_counts(void)
{
    begin("Allreduce", false);
    CHECK(fflush(stdout) == 0);
    MPI_Allreduce(out, in, words, WORD, MPI_BXOR, world);
    MPI_Allreduce(out, in, rank == 1 ? words * 3 / 4 : words, WORD, MPI_BXOR, world);
}

/* The collectives that, like allreduce, have algorithms of our own. */
static void main_collectives(void)
{
    COLLECTIVE(Bcast, Ibcast, false, rank == 0 ? out : in, words, WORD, 0, world)
    COLLECTIVE(Allgather, Iallgather, false, out, words, WORD, in, words, WORD, world)
    COLLECTIVE(Reduce, Ireduce, true, out, in, words, WORD, MPI_SUM, last, world)
    COLLECTIVE(Reduce_scatter, Ireduce_scatter, true, out, in, counts, WORD, MPI_SUM, world)
    COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, true, out, in, words, WORD, MPI_SUM,
               world)
}

static void rooted_collectives(void)
{
    COLLECTIVE(Gather, Igather, false, out, words, WORD, in, words, WORD, last, world)
    COLLECTIVE(Gatherv, Igatherv, false, out, words, WORD, in, counts, offsets, WORD, last, world)
    COLLECTIVE(Scatter, Iscatter, false, out, words, WORD, in, words, WORD, 0, world)
    COLLECTIVE(Scatterv, Iscatterv, false, out, counts, offsets, WORD, in, words, WORD, 0, world)
}

static void other_collectives(void)
{
    COLLECTIVE(Allgatherv, Iallgatherv, false, out, words, WORD, in, counts, offsets, WORD, world)
    COLLECTIVE(Alltoall, Ialltoall, false, out, words, WORD, in, words, WORD, world)
    COLLECTIVE(Alltoallv, Ialltoallv, false, out, counts, offsets, WORD, in, counts, offsets, WORD,
               world)
    COLLECTIVE(Alltoallw, Ialltoallw, false, out, counts, byte_offsets, types, in, counts,
               byte_offsets, types, world)
    COLLECTIVE(Scan, Iscan, true, out, in, words, WORD, MPI_SUM, world)
    COLLECTIVE(Exscan, Iexscan, true, out, in, words, WORD, MPI_SUM, world)
}

static void intercommunicator(void)
{
    MPI_Comm half, bridge;
    MPI_Comm_split(world, rank == last, 0, &half);
    MPI_Intercomm_create(half, 0, world, rank == last ? 0 : last, 2, &bridge);
    CASE("inter_Allreduce", true, MPI_Allreduce(out, in, words, WORD, MPI_SUM, bridge))
    CASE("inter_Allgather", false, MPI_Allgather(out, words, WORD, in, words, WORD, bridge))
    MPI_Comm_free(&bridge);
    MPI_Comm_free(&half);
}

static void neighbourhood(void)
{
    MPI_Comm ring;
    MPI_Cart_create(world, 1, &size, (int[]){1}, 0, &ring);
    COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, false, out, words, WORD, in, words, WORD,
               ring)
    COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, false, out, words, WORD, in, counts,
               offsets, WORD, ring)
    COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, false, out, words, WORD, in, words, WORD,
               ring)
    COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, false, out, counts, offsets, WORD, in,
               counts, offsets, WORD, ring)
    COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, false, out, counts, long_offsets, types, in,
               counts, long_offsets, types, ring)
    MPI_Comm_free(&ring);
}

/* The first rank's window is `out` and the last rank's is `in`, so data always flows to the last.
 */
#define ACCESS(name, origin, ...)                                                                  \
    CASE(                                                                                          \
        name, false, if (rank == (origin)) {                                                       \
            MPI_Win_lock(MPI_LOCK_EXCLUSIVE, last - rank, 0, window);                              \
            __VA_ARGS__;                                                                           \
            MPI_Win_unlock(last - rank, window);                                                   \
        })
#define PUT out, words, WORD, last, 0, words, WORD
#define GET in, words, WORD, 0, 0, words, WORD

static void passive_target(MPI_Win window)
{
    MPI_Datatype strided = every_other_word();
    ACCESS("Put", 0, MPI_Put(PUT, window))
    ACCESS("Rput", 0, MPI_Rput(PUT, window, &request), await())
    ACCESS("Accumulate", 0, MPI_Accumulate(PUT, MPI_SUM, window))
    ACCESS("Raccumulate", 0, MPI_Raccumulate(PUT, MPI_SUM, window, &request), await())
    ACCESS("Get", last, MPI_Get(GET, window))
    ACCESS("Rget", last, MPI_Rget(GET, window, &request), await())
    ACCESS("Get_vector", last, MPI_Get(in, words, WORD, 0, 0, 1, strided, window))
    ACCESS("Get_accumulate", last, MPI_Get_accumulate(out, words, WORD, GET, MPI_MAX, window))
    ACCESS("Rget_accumulate", last,
           MPI_Rget_accumulate(NULL, 0, WORD, GET, MPI_NO_OP, window, &request), await())
    ACCESS("Fetch_and_op", last, MPI_Fetch_and_op(out, in, WORD, 0, 0, MPI_MAX, window),
           in[words - 1] = marker)
    ACCESS("Compare_and_swap", last, MPI_Compare_and_swap(out, out + 1, in, WORD, 0, 0, window),
           in[words - 1] = marker)
    MPI_Type_free(&strided);
}

static void one_sided(void)
{
    MPI_Win window;
    MPI_Group all;
    MPI_Comm_group(world, &all);
    MPI_Win_create(rank == 0 ? out : in, 16 * (MPI_Aint)words, 8, MPI_INFO_NULL, world, &window);
    passive_target(window);
    CASE("Win_post", false, MPI_Win_post(all, 0, window), MPI_Win_start(all, 0, window),
         rank == 0 ? MPI_Put(PUT, window) : 0, MPI_Win_complete(window), MPI_Win_wait(window))
    CASE("Win_fence", false, MPI_Win_fence(0, window), rank == 0 ? MPI_Put(PUT, window) : 0,
         MPI_Win_fence(MPI_MODE_NOSUCCEED, window))
    MPI_Win_free(&window);
    MPI_Group_free(&all);

    MPI_Aint address = (MPI_Aint)in;
    MPI_Bcast(&address, 1, MPI_AINT, last, world);
    MPI_Win_create_dynamic(MPI_INFO_NULL, world, &window);
    MPI_Win_attach(window, in, 8 * (MPI_Aint)words);
    ACCESS("Win_create_dynamic", 0, MPI_Put(out, words, WORD, last, address, words, WORD, window))
    MPI_Win_detach(window, in);
    MPI_Win_free(&window);
}

/* One rank does the file's I/O, so the others' data crosses the network. */
static void collective_io(void)
{
    MPI_File file;
    MPI_Info hints;
    MPI_Status status;
    MPI_Info_create(&hints);
    MPI_Info_set(hints, "cb_nodes", "1");
    MPI_Info_set(hints, "romio_cb_read", "enable");
    MPI_Info_set(hints, "romio_cb_write", "enable");
    CHECK(MPI_File_open(world, file_name, MPI_MODE_CREATE | MPI_MODE_RDWR, hints, &file) == 0);
    MPI_Offset at = 8 * (MPI_Offset)words * rank;
#define WRITE file, at, out, words, WORD
#define READ file, at, in, words, WORD
    CASE("File_write_at_all", false, MPI_File_write_at_all(WRITE, &status), MPI_Barrier(world),
         MPI_File_read_at(READ, &status))
    CASE("File_iwrite_at_all", false, MPI_File_iwrite_at_all(WRITE, &request), await(),
         MPI_Barrier(world), MPI_File_read_at(READ, &status))
    CASE("File_read_at_all", false, MPI_File_write_at(WRITE, &status), MPI_Barrier(world),
         MPI_File_read_at_all(READ, &status))
    CASE("File_read_at_all_begin", false, MPI_File_write_at(WRITE, &status), MPI_Barrier(world),
         MPI_File_read_at_all_begin(READ), MPI_File_read_at_all_end(file, in, &status))
    MPI_File_close(&file);
    MPI_Info_free(&hints);
}

static void run_family(const char *name)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } families[] = {{"pt2pt", send_modes},
                    {"pt2pt", receive_modes},
                    {"exchange", exchanges},
                    {"partitioned", partitioned},
                    {"envelope", envelopes},
                    {"allreduce", allreduce},
                    {"main", main_collectives},
                    {"other", rooted_collectives},
                    {"other", other_collectives},
                    {"other", intercommunicator},
                    {"neighbourhood", neighbourhood},
                    {"one-sided", one_sided},
                    {"io", collective_io},
                    {"unequal", unequal_counts}};
    bool found = false;
    for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
        if (strcmp(families[i].name, name) == 0) {
            families[i].run();
            found = true;
        }
    }
    CHECK(found);
}

static void set_size(int new_words)
{
    words = new_words;
    out = realloc(out, 16 * (size_t)words * size);
    in = realloc(in, 16 * (size_t)words * size);
    CHECK(out && in && size <= RANKS_MAX);
    for (int i = 0; i < RANKS_MAX; i++) {
        counts[i] = words;
        offsets[i] = i * words;
        long_offsets[i] = byte_offsets[i] = 8 * offsets[i];
        types[i] = WORD;
    }
}

static MPI_Session start(const char *how)
{
    MPI_Session session = MPI_SESSION_NULL;
    int provided;
    world = MPI_COMM_WORLD;
    if (strcmp(how, "init") == 0) {
        MPI_Init(NULL, NULL);
    } else if (strcmp(how, "thread") == 0) {
        MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    } else {
        world = start_session(&session);
    }
    return session;
}

int main(int argc, char **argv)
{
    MPI_Session session = start(argv[1]);
    file_name = argv[2];
    request = MPI_REQUEST_NULL;
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &size);
    last = size - 1;
    for (int i = 3; i < argc; i++) {
        int number = (int)strtol(argv[i], NULL, 10);
        number > 0 ? set_size(number) : run_family(argv[i]);
    }
    if (session == MPI_SESSION_NULL)
        return MPI_Finalize();
    MPI_Comm_free(&world);
    return MPI_Session_finalize(&session);
}
