/* The board is how the processes of a node hand each other data, whatever communicator it is for.
 *
 * Each process owns a few slots, and only it writes their data. It claims one, fills it, and
 * publishes it under a label to a set of readers. Each reader finds it by owner and label, and says
 * when it has finished. Nothing is set up per communicator.
 *
 * Calls to em_board_claim and em_board_leave must not overlap within a process. The rest may. */
#ifndef EM_SHM_BOARD_H
#define EM_SHM_BOARD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EM_BOARD_SLOTS 8
#define EM_SLOT_BYTES ((size_t)1 << 20)

/* A reader sees only what it has yet to read, so a label may be used again once it has. */
typedef struct {
    uint32_t words[4];
} em_label;

/* A claimant's place in a series of work that every process goes through in the same order. */
typedef struct {
    uint64_t series, operation, piece;
} em_turn;

typedef struct {
    char *memory;
    int processes, me;
    size_t header_bytes, slot_stride, area_bytes;
    struct {
        em_turn turn;
        bool is_held;
    } claims[EM_BOARD_SLOTS];
} em_board;

enum {
    /* An earlier turn of the same series has a slot. It cannot depend on this one: try again. */
    EM_BOARD_WAIT = -1,
    /* Waiting could deadlock. Send the data some other way, and call em_board_divert. */
    EM_BOARD_FULL = -2,
};

/* Lays out a board and returns its size. The caller then points `memory` at that many zeroes. */
size_t em_board_init(em_board *board, int processes, int me);

/* The whole pages, `area_bytes` of them, that hold a process's slots. */
void *em_board_area(const em_board *board, int owner);

/* Returns a slot of this process, EM_BOARD_WAIT or EM_BOARD_FULL. */
int em_board_claim(em_board *board, em_turn turn);

/* A slot's EM_SLOT_BYTES of data, aligned to a cache line. */
void *em_board_data(const em_board *board, int owner, int slot);

/* `readers` are in any order; this process is skipped if it is among them. `note` is the caller's
 * own, and comes back from em_board_find. */
void em_board_publish(const em_board *board, int slot, em_label label, uint64_t note,
                      const int *readers, int reader_count);

/* Ends a claim. The slot is free once its readers have finished too. */
void em_board_leave(em_board *board, int slot);

/* Returns the slot that `owner` has published to this process under `label`, or -1. */
int em_board_find(const em_board *board, int owner, em_label label, uint64_t *note);

void em_board_finish_reading(const em_board *board, int owner, int slot);

/* To sleep until something is published to this process: announce it, look once more, and then
 * sleep, for `microseconds` at most. With 0, the announcement is just withdrawn. Returns false if
 * nobody woke it. One thread at a time. */
void em_board_announce_sleep(const em_board *board);
bool em_board_sleep(const em_board *board, long microseconds);

/* Counts what `owner` has sent another way: it adds, and each reader subtracts. While the count is
 * zero, readers need look nowhere but here. */
void em_board_divert(const em_board *board, int owner, int change);
bool em_board_has_diverted(const em_board *board, int owner);

#endif
