#include "shm/board.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define LINE_BYTES 128 /* processors fetch cache lines in pairs */
#define LARGEST_PAGE_BYTES 65536

/* An area is this on a line of its own, then the slots. */
typedef struct {
    atomic_int diverted, is_asleep;
} status;

typedef struct {
    em_label label;
    uint64_t note;
    /* A bit for each process that has yet to read. While any is set, the owner changes nothing. */
    _Atomic uint64_t unread[];
} header;

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static int word_count(const em_board *board)
{
    return (board->processes + 63) / 64;
}

static uint64_t bit_of(int process)
{
    return (uint64_t)1 << (process % 64);
}

size_t em_board_init(em_board *board, int processes, int me)
{
    *board = (em_board){.processes = processes, .me = me};
    board->header_bytes =
        round_up(sizeof(header) + (size_t)word_count(board) * sizeof(uint64_t), LINE_BYTES);
    board->slot_stride = board->header_bytes + EM_SLOT_BYTES;
    board->area_bytes =
        round_up(LINE_BYTES + EM_BOARD_SLOTS * board->slot_stride, LARGEST_PAGE_BYTES);
    return board->area_bytes * (size_t)processes;
}

void *em_board_area(const em_board *board, int owner)
{
    return board->memory + (size_t)owner * board->area_bytes;
}

static status *status_of(const em_board *board, int owner)
{
    return em_board_area(board, owner);
}

static header *header_of(const em_board *board, int owner, int slot)
{
    char *area = em_board_area(board, owner);
    return (header *)(area + LINE_BYTES + (size_t)slot * board->slot_stride);
}

void *em_board_data(const em_board *board, int owner, int slot)
{
    return (char *)header_of(board, owner, slot) + board->header_bytes;
}

static bool is_free(const em_board *board, int slot)
{
    if (board->claims[slot].is_held)
        return false;
    header *head = header_of(board, board->me, slot);
    for (int word = 0; word < word_count(board); word++) {
        if (atomic_load_explicit(&head->unread[word], memory_order_acquire))
            return false;
    }
    return true;
}

static bool comes_before(em_turn a, em_turn b)
{
    return a.series == b.series &&
           (a.operation < b.operation || (a.operation == b.operation && a.piece < b.piece));
}

/* The lowest free slot, so that the same few stay in cache and the rest are never touched. */
int em_board_claim(em_board *board, em_turn turn)
{
    int refusal = EM_BOARD_FULL;
    for (int slot = 0; slot < EM_BOARD_SLOTS; slot++) {
        if (is_free(board, slot)) {
            board->claims[slot].turn = turn;
            board->claims[slot].is_held = true;
            return slot;
        }
        if (comes_before(board->claims[slot].turn, turn))
            refusal = EM_BOARD_WAIT;
    }
    return refusal;
}

static void wake(const em_board *board, int reader)
{
    atomic_int *is_asleep = &status_of(board, reader)->is_asleep;
    if (atomic_load(is_asleep) && atomic_exchange(is_asleep, 0))
        syscall(SYS_futex, is_asleep, FUTEX_WAKE, 1, NULL, NULL, 0);
}

void em_board_announce_sleep(const em_board *board)
{
    atomic_store(&status_of(board, board->me)->is_asleep, 1);
}

bool em_board_sleep(const em_board *board, long microseconds)
{
    atomic_int *is_asleep = &status_of(board, board->me)->is_asleep;
    struct timespec limit = {microseconds / 1000000, microseconds % 1000000 * 1000};
    if (microseconds > 0)
        syscall(SYS_futex, is_asleep, FUTEX_WAIT, 1, &limit, NULL, 0);
    return !atomic_exchange(is_asleep, 0);
}

void em_board_publish(const em_board *board, int slot, em_label label, uint64_t note,
                      const int *readers, int reader_count)
{
    header *head = header_of(board, board->me, slot);
    head->label = label;
    head->note = note;
    for (int word = 0; word < word_count(board); word++) {
        uint64_t bits = 0;
        for (int i = 0; i < reader_count; i++) {
            if (readers[i] / 64 == word && readers[i] != board->me)
                bits |= bit_of(readers[i]);
        }
        atomic_store(&head->unread[word], bits);
    }
    for (int i = 0; i < reader_count; i++)
        wake(board, readers[i]);
}

void em_board_leave(em_board *board, int slot)
{
    board->claims[slot].is_held = false;
}

static bool is_unread(const em_board *board, header *head, const em_label *label)
{
    return (atomic_load(&head->unread[board->me / 64]) & bit_of(board->me)) &&
           memcmp(&head->label, label, sizeof *label) == 0;
}

int em_board_find(const em_board *board, int owner, em_label label, uint64_t *note)
{
    for (int slot = 0; slot < EM_BOARD_SLOTS; slot++) {
        header *head = header_of(board, owner, slot);
        if (!is_unread(board, head, &label))
            continue;
        /* The bit may have been for another thread's parcel, and the label not yet published. */
        atomic_thread_fence(memory_order_acquire);
        if (is_unread(board, head, &label)) {
            *note = head->note;
            return slot;
        }
    }
    return -1;
}

void em_board_finish_reading(const em_board *board, int owner, int slot)
{
    atomic_fetch_and_explicit(&header_of(board, owner, slot)->unread[board->me / 64],
                              ~bit_of(board->me), memory_order_release);
}

void em_board_divert(const em_board *board, int owner, int change)
{
    atomic_fetch_add(&status_of(board, owner)->diverted, change);
}

bool em_board_has_diverted(const em_board *board, int owner)
{
    return atomic_load(&status_of(board, owner)->diverted) != 0;
}
