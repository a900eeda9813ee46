/* Drives an operation to its end, and decides how to wait meanwhile.
 *
 * With a core to itself, a rank polls. Where ranks outnumber cores, one that waits only for its
 * neighbours is in the way of the leaders, and hides from the scheduler which of them have work. It
 * then yields without the cost of a poll, or if the wait will be long, sleeps until they call. */
#include "mpi/coll/encrypted/operation.h"

#include <sched.h>

#include "base/clock.h"
#include "mpid/sealed/sealed.h"

#define YIELDS_PER_POLL 8

/* Longer than the kernel's tick, or every sleep would reprogram the timer. */
#define LONGEST_SLEEP_MICROSECONDS 5000
/* After a sleep that kept messages waiting. It bounds the time lost that way to a twentieth. */
#define SLEEPLESS_SECONDS 0.1

static double sleepless_until;

static bool waits_only_for_neighbours(const em_operation *operation)
{
    for (int i = 0; i < operation->lane_count; i++) {
        const em_lane *lane = &operation->lanes[i];
        bool for_parcel = lane->state == EM_COLLECT || (lane->state == EM_REDUCE && lane->total);
        if (lane->state != EM_IDLE && (!for_parcel || lane->latest.scratch || lane->first.scratch))
            return false;
    }
    return operation->busy_lanes > 0;
}

/* One small message each way is over sooner than a sleeper can be woken. */
static bool wait_is_long(const em_operation *operation)
{
    return operation->group.size > 2 || (operation->group.size > 1 && operation->pieces > 1);
}

static void sleep_for_parcel(em_operation *operation, const em_board *board)
{
    bool moved = false;
    em_board_announce_sleep(board);
    em_operation_advance(operation, &moved);
    if (em_board_sleep(board, moved ? 0 : LONGEST_SLEEP_MICROSECONDS) || moved)
        return;
    /* Either a neighbour is late, or someone needs this rank's progress first. */
    int had_work = 0;
    int mpi_errno = MPIR_Progress_hook_exec_all(&had_work);
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = MPIDI_NM_progress(0, &had_work);
#ifndef __clang_analyzer__ /* which misreads MPICH's inline code */
    if (mpi_errno == MPI_SUCCESS)
        mpi_errno = MPIDI_SHM_progress(0, &had_work);
#endif
    if (mpi_errno != MPI_SUCCESS)
        operation->lanes[0].channel.error = mpi_errno;
    if (had_work)
        sleepless_until = em_now() + SLEEPLESS_SECONDS;
}

static void wait_a_moment(em_operation *operation, unsigned *waits)
{
    const em_board *board = em_parcels_board();
    bool is_in_the_way =
        em_is_crowded() && board && !MPIR_IS_THREADED && waits_only_for_neighbours(operation);
    if (is_in_the_way && wait_is_long(operation) && em_now() >= sleepless_until)
        sleep_for_parcel(operation, board);
    else if (is_in_the_way && operation->comm->nodes > 1 && ++*waits % YIELDS_PER_POLL != 0)
        sched_yield();
    else
        em_channel_progress(&operation->lanes[0].channel);
}

int em_operation_run(em_operation *operation)
{
    em_operation_commit(operation, &operation->comm->blocking);
    em_operation_start(operation);
    unsigned waits = 0;
    for (bool moved = false; !em_operation_advance(operation, &moved); moved = false) {
        if (!moved)
            wait_a_moment(operation, &waits);
    }
    return em_operation_error(operation);
}
