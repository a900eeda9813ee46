#include "shm/slots.h"

#include <stdatomic.h>

#include "shm/bell.h"

#define LINE_BYTES 128 /* processors fetch cache lines in pairs */
#define LARGEST_PAGE_BYTES 65536

/* An area is this on a line of its own, then the slots. The short ones come first, so that a
 * reader that expects too much of one stays within the area. */
typedef struct {
    atomic_int diverted;
    atomic_bool awaits_free_slot;
} status;

typedef struct {
    _Atomic uint64_t publications; /* grows before the label changes */
    _Atomic uint64_t label[2];
    uint64_t size;
    /* A bit for each process that has yet to read. While any is set, the owner changes nothing. */
    _Atomic uint64_t unread[];
} header;

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static int word_count(const em_slots *slots)
{
    return (slots->processes + 63) / 64;
}

static uint64_t bit_of(int process)
{
    return (uint64_t)1 << (process % 64);
}

static size_t offset_of(const em_slots *slots, int slot)
{
    size_t short_stride = slots->header_bytes + EM_SHORT_SLOT_BYTES;
    if (slot >= EM_SLOTS_PER_PROCESS)
        return LINE_BYTES + (size_t)(slot - EM_SLOTS_PER_PROCESS) * short_stride;
    return LINE_BYTES + EM_SHORT_SLOTS * short_stride +
           (size_t)slot * (slots->header_bytes + EM_SLOT_BYTES);
}

static int short_slot_for(em_label label)
{
    return EM_SLOTS_PER_PROCESS + (int)(label.serial % EM_SHORT_SLOTS);
}

size_t em_slots_init(em_slots *slots, int processes, int me)
{
    *slots = (em_slots){.processes = processes, .me = me};
    slots->header_bytes =
        round_up(sizeof(header) + (size_t)word_count(slots) * sizeof(uint64_t), LINE_BYTES);
    size_t end = offset_of(slots, EM_SLOTS_PER_PROCESS - 1) + slots->header_bytes + EM_SLOT_BYTES;
    slots->area_bytes = round_up(end, LARGEST_PAGE_BYTES);
    return slots->area_bytes * (size_t)processes;
}

void *em_slots_area(const em_slots *slots, int owner)
{
    return slots->memory + (size_t)owner * slots->area_bytes;
}

static status *status_of(const em_slots *slots, int owner)
{
    return em_slots_area(slots, owner);
}

static header *header_of(const em_slots *slots, int owner, int slot)
{
    char *area = em_slots_area(slots, owner);
    return (header *)(area + offset_of(slots, slot));
}

void *em_slots_data(const em_slots *slots, int owner, int slot)
{
    return (char *)header_of(slots, owner, slot) + slots->header_bytes;
}

static bool is_free(const em_slots *slots, int slot)
{
    if (slots->is_held[slot])
        return false;
    header *head = header_of(slots, slots->me, slot);
    for (int word = 0; word < word_count(slots); word++) {
        if (atomic_load(&head->unread[word]))
            return false;
    }
    return true;
}

static bool comes_before(em_turn a, em_turn b)
{
    return a.series == b.series && (a.run < b.run || (a.run == b.run && a.piece < b.piece));
}

/* Written only when it changes, because readers keep that line. */
static void note_waiting(em_slots *slots, bool is_waiting)
{
    if (slots->awaits_free_slot != is_waiting)
        status_of(slots, slots->me)->awaits_free_slot = slots->awaits_free_slot = is_waiting;
}

static int hold(em_slots *slots, int slot)
{
    slots->is_held[slot] = true;
    note_waiting(slots, false);
    return slot;
}

/* Of the long ones the lowest, so that the same few stay in cache and the rest are never touched.
 */
int em_slots_claim(em_slots *slots, em_turn turn, em_label label, size_t size)
{
    if (size <= EM_SHORT_SLOT_BYTES && is_free(slots, short_slot_for(label)))
        return hold(slots, short_slot_for(label));
    int refusal = EM_SLOTS_FULL;
    for (int slot = 0; slot < EM_SLOTS_PER_PROCESS && size <= EM_SLOT_BYTES; slot++) {
        if (is_free(slots, slot)) {
            slots->turns[slot] = turn;
            return hold(slots, slot);
        }
        if (comes_before(slots->turns[slot], turn))
            refusal = EM_SLOTS_WAIT;
    }
    if (refusal == EM_SLOTS_FULL || slots->awaits_free_slot)
        return refusal;
    /* A reader that finished before this note has rung no bell. */
    note_waiting(slots, true);
    return em_slots_claim(slots, turn, label, size);
}

void em_slots_publish(const em_slots *slots, int slot, em_label label, uint64_t size,
                      const int *readers, int reader_count)
{
    header *head = header_of(slots, slots->me, slot);
    uint64_t earlier = atomic_load_explicit(&head->publications, memory_order_relaxed);
    atomic_store_explicit(&head->publications, earlier + 1, memory_order_release);
    atomic_store_explicit(&head->label[0], label.words[0], memory_order_release);
    atomic_store_explicit(&head->label[1], label.words[1], memory_order_release);
    head->size = size;
    for (int word = 0; word < word_count(slots); word++) {
        uint64_t bits = 0;
        for (int i = 0; i < reader_count; i++) {
            if (readers[i] / 64 == word && readers[i] != slots->me)
                bits |= bit_of(readers[i]);
        }
        atomic_store_explicit(&head->unread[word], bits, memory_order_release);
    }
    for (int i = 0; i < reader_count; i++) {
        if (readers[i] != slots->me)
            em_bell_ring(readers[i]);
    }
}

void em_slots_leave(em_slots *slots, int slot)
{
    slots->is_held[slot] = false;
}

/* This process's bit may be set for another of its threads. When that one finishes reading, the
 * owner may publish again at any moment, so the count of publications must not have changed. */
static bool is_unread(const em_slots *slots, header *head, em_label label)
{
    uint64_t publications = atomic_load(&head->publications);
    return (atomic_load(&head->unread[slots->me / 64]) & bit_of(slots->me)) &&
           atomic_load(&head->label[0]) == label.words[0] &&
           atomic_load(&head->label[1]) == label.words[1] &&
           atomic_load(&head->publications) == publications;
}

int em_slots_find(const em_slots *slots, int owner, em_label label, uint64_t *size)
{
    for (int i = -1; i < EM_SLOTS_PER_PROCESS; i++) {
        int slot = i < 0 ? short_slot_for(label) : i;
        header *head = header_of(slots, owner, slot);
        if (is_unread(slots, head, label)) {
            *size = head->size;
            return slot;
        }
    }
    return -1;
}

void em_slots_finish_reading(const em_slots *slots, int owner, int slot)
{
    uint64_t unread = atomic_fetch_and(&header_of(slots, owner, slot)->unread[slots->me / 64],
                                       ~bit_of(slots->me));
    if (unread == bit_of(slots->me) && status_of(slots, owner)->awaits_free_slot)
        em_bell_ring(owner);
}

void em_slots_divert(const em_slots *slots, int owner, int change)
{
    atomic_fetch_add(&status_of(slots, owner)->diverted, change);
}

bool em_slots_has_diverted(const em_slots *slots, int owner)
{
    return atomic_load(&status_of(slots, owner)->diverted) != 0;
}
