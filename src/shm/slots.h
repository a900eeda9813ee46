/* Slots are how the processes of a node hand each other data, whatever communicator it is for.
 *
 * Each process owns a few slots, and only it writes their data. It claims one, fills it, and
 * publishes it under a label to a set of readers. Each reader finds it by owner and label, and says
 * when it has finished. Nothing is set up per communicator.
 *
 * A reader, and an owner that waits for a free slot, have their bells rung (bell.h).
 *
 * Calls to em_slots_claim and em_slots_leave must not overlap within a process. The rest may. */
#ifndef EM_SHM_SLOTS_H
#define EM_SHM_SLOTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EM_SLOTS_PER_PROCESS 8
#define EM_SLOT_BYTES ((size_t)1 << 20)

/* It also owns many short ones, so that a root can get far ahead of readers that share its core.
 * A label has only one of those to choose from, and nobody waits for it. */
#define EM_SHORT_SLOTS 128
#define EM_SHORT_SLOT_BYTES ((size_t)4 << 10)

/* A reader sees only what it has yet to read, so a label may be used again once it has. */
typedef struct {
    uint64_t words[2];
    uint64_t serial; /* follows from the words, and counts up over labels that are used in a row */
} em_label;

/* A claim's place in a series of work that every process goes through in the same order. */
typedef struct {
    uint64_t series, run, piece;
} em_turn;

typedef struct {
    char *memory;
    int processes, me;
    size_t header_bytes, area_bytes;
    bool awaits_free_slot;
    em_turn turns[EM_SLOTS_PER_PROCESS];
    bool is_held[EM_SLOTS_PER_PROCESS + EM_SHORT_SLOTS];
} em_slots;

enum {
    /* An earlier turn of the same series has a slot. It cannot depend on this one: try again. */
    EM_SLOTS_WAIT = -1,
    /* Waiting could deadlock. Send the data some other way, and call em_slots_divert. */
    EM_SLOTS_FULL = -2,
};

/* Lays out the slots of all processes and returns their size. The caller then points `memory` at
 * that many zeroes. */
size_t em_slots_init(em_slots *slots, int processes, int me);

/* The whole pages, `area_bytes` of them, that hold a process's slots. */
void *em_slots_area(const em_slots *slots, int owner);

/* Returns a slot of this process that has room for `size` bytes, EM_SLOTS_WAIT or EM_SLOTS_FULL. */
int em_slots_claim(em_slots *slots, em_turn turn, em_label label, size_t size);

/* A slot's data, aligned to a cache line. */
void *em_slots_data(const em_slots *slots, int owner, int slot);

/* `readers` are in any order; this process is skipped if it is among them. em_slots_find gives
 * them `size`. */
void em_slots_publish(const em_slots *slots, int slot, em_label label, uint64_t size,
                      const int *readers, int reader_count);

/* Ends a claim. The slot is free once its readers have finished too. */
void em_slots_leave(em_slots *slots, int slot);

/* Returns the slot that `owner` has published to this process under `label`, or -1. */
int em_slots_find(const em_slots *slots, int owner, em_label label, uint64_t *size);

void em_slots_finish_reading(const em_slots *slots, int owner, int slot);

/* Counts what `owner` has sent another way: it adds, and each reader subtracts. While the count is
 * zero, readers need look nowhere but here. */
void em_slots_divert(const em_slots *slots, int owner, int change);
bool em_slots_has_diverted(const em_slots *slots, int owner);

#endif
