/* Receive counts far above what is sent. MPI forbids them, but MPICH takes them in the calls with
 * arrays, and programs rely on that. */
#include "algorithms.h"

#define ROOM 100000

/* Every other block is long enough to go directly. */
static int sent_between(int from, int to)
{
    return (from + to) % 2 ? 3 + from : ROOM / 2 + to;
}

static void check_and_clear(int *block, int from, int to)
{
    for (int i = 0; i < ROOM; i++)
        EXPECT(block[i] == (i < sent_between(from, to) ? 1 + 10 * from + to : 0));
    memset(block, 0, ROOM * sizeof *block);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm world = MPI_COMM_WORLD;
    int me = rank_in(world), size = size_of(world), counts[size], rooms[size], places[size];
    int *out = malloc((size_t)size * ROOM * sizeof *out),
        *in = calloc((size_t)size * ROOM, sizeof *in);
    for (int other = 0; other < size; other++) {
        counts[other] = sent_between(me, other);
        rooms[other] = ROOM;
        places[other] = other * ROOM;
        for (int i = 0; i < ROOM; i++)
            out[places[other] + i] = 1 + 10 * me + other;
    }
    for (int root = 0; root < size; root++) {
        MPI_Scatterv(out, counts, places, MPI_INT, in, ROOM, MPI_INT, root, world);
        check_and_clear(in, root, me);
        MPI_Gatherv(out + places[root], counts[root], MPI_INT, in, rooms, places, MPI_INT, root,
                    world);
        for (int other = 0; me == root && other < size; other++)
            check_and_clear(in + places[other], other, me);
        MPI_Alltoallv(out, counts, places, MPI_INT, in, rooms, places, MPI_INT, world);
        for (int other = 0; other < size; other++)
            check_and_clear(in + places[other], other, me);
    }
    free(out);
    free(in);
    return say_done();
}
