/* Slots are how the processes of a node hand each other data, whatever communicator it is for.
 *
 * Each process owns a few slots, and only it writes their data. It claims one, fills it, and
 * publishes it under a label to a set of readers. Each reader finds it by owner and label, and says
 * when it has finished. Nothing is set up per communicator.
 *
 * Calls to em_slots_claim and em_slots_leave must not overlap within a process. The rest may. */
#ifndef EM_SHM_SLOTS_H
#define EM_SHM_SLOTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EM_SLOTS_PER_PROCESS 8
#define EM_SLOT_BYTES ((size_t)1 << 20)

/* A reader sees only what it has yet to read, so a label may be used again once it has. */
typedef struct {
    uint64_t words[2];
} em_label;

/* A claim's place in a series of work that every process goes through in the same order. */
typedef struct {
    uint64_t series, run, piece;
} em_turn;

typedef struct {
    char *memory;
    int processes, me;
    size_t header_bytes, slot_stride, area_bytes;
    struct {
        em_turn turn;
        bool is_held;
    } claims[EM_SLOTS_PER_PROCESS];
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

/* Returns a slot of this process, EM_SLOTS_WAIT or EM_SLOTS_FULL. */
int em_slots_claim(em_slots *slots, em_turn turn);

/* A slot's EM_SLOT_BYTES of data, aligned to a cache line. */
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

/* To sleep until something is published to this process: announce it, look once more, and then
 * sleep, for `microseconds` at most. With 0, the announcement is just withdrawn. Returns false if
 * nobody woke it. One thread at a time. */
void em_slots_announce_sleep(const em_slots *slots);
bool em_slots_sleep(const em_slots *slots, long microseconds);

/* Counts what `owner` has sent another way: it adds, and each reader subtracts. While the count is
 * zero, readers need look nowhere but here. */
void em_slots_divert(const em_slots *slots, int owner, int change);
bool em_slots_has_diverted(const em_slots *slots, int owner);

#endif
