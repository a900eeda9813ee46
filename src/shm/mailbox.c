#include "shm/mailbox.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "shm/bell.h"

/* Two cache lines, because processors fetch them in pairs. */
#define APART 128

typedef struct {
    _Atomic uint64_t posted; /* the cell's ticket plus one, once it is filled */
    uint64_t padding;
    unsigned char bytes[];
} slot;

typedef struct {
    _Atomic uint64_t claimed;
    char senders_apart_from_owner[APART - sizeof(uint64_t)];
    _Atomic uint64_t consumed;
    char owner_apart_from_slots[APART - sizeof(uint64_t)];
    unsigned char slots[];
} ring;

static struct {
    unsigned char *memory;
    size_t ring_bytes, slot_bytes;
    uint32_t cells;
    ring *own;
    slot *next;
    bool is_reading;
    uint64_t consumed;
    uint64_t ticket;          /* of the cell being filled */
    int receiver;             /* likewise */
    uint64_t *known_consumed; /* by receiver; read again only when its ring looks full */
} box;

static size_t slot_bytes(size_t cell_bytes)
{
    return (sizeof(slot) + cell_bytes + APART - 1) / APART * APART;
}

size_t em_mailbox_bytes(int processes, int cells, size_t cell_bytes)
{
    return (size_t)processes * (sizeof(ring) + (size_t)cells * slot_bytes(cell_bytes));
}

static ring *ring_of(int process)
{
    return (ring *)(box.memory + (size_t)process * box.ring_bytes);
}

static slot *slot_of(ring *holder, uint64_t ticket)
{
    return (slot *)(holder->slots + ticket % box.cells * box.slot_bytes);
}

int em_mailbox_attach(void *memory, int processes, int self, int cells, size_t cell_bytes)
{
    box.memory = memory;
    box.ring_bytes = em_mailbox_bytes(1, cells, cell_bytes);
    box.slot_bytes = slot_bytes(cell_bytes);
    box.cells = (uint32_t)cells;
    box.own = ring_of(self);
    box.consumed = 0;
    box.next = slot_of(box.own, 0);
    box.known_consumed = calloc((size_t)processes, sizeof *box.known_consumed);
    return box.known_consumed ? 0 : -1;
}

void em_mailbox_detach(void)
{
    free(box.known_consumed);
    box.known_consumed = NULL;
    box.own = NULL;
    box.consumed = 0;
}

bool em_mailbox_is_attached(void)
{
    return box.own != NULL;
}

uint64_t em_mailbox_cells_claimed(void)
{
    return box.own ? atomic_load(&box.own->claimed) : 0;
}

uint64_t em_mailbox_cells_consumed(void)
{
    return box.consumed;
}

void *em_mailbox_claim(int receiver)
{
    ring *target = ring_of(box.receiver = receiver);
    uint64_t *consumed = &box.known_consumed[receiver];
    box.ticket = atomic_load_explicit(&target->claimed, memory_order_relaxed);
    do {
        if (box.ticket >= *consumed + box.cells)
            *consumed = atomic_load_explicit(&target->consumed, memory_order_acquire);
        if (box.ticket >= *consumed + box.cells)
            return NULL;
    } while (!atomic_compare_exchange_weak_explicit(&target->claimed, &box.ticket, box.ticket + 1,
                                                    memory_order_relaxed, memory_order_relaxed));
    return slot_of(target, box.ticket)->bytes;
}

void em_mailbox_post(void *cell)
{
    slot *filled = (slot *)((unsigned char *)cell - offsetof(slot, bytes));
    atomic_store_explicit(&filled->posted, box.ticket + 1, memory_order_release);
    em_bell_ring(box.receiver);
}

void *em_mailbox_peek(void)
{
    if (atomic_load_explicit(&box.next->posted, memory_order_acquire) != box.consumed + 1 ||
        box.is_reading)
        return NULL;
    box.is_reading = true;
    /* Even an empty message's envelope reaches into the second line. */
    __builtin_prefetch(box.next->bytes + 64);
    return box.next->bytes;
}

void em_mailbox_consume(void)
{
    atomic_store_explicit(&box.own->consumed, ++box.consumed, memory_order_release);
    box.next = slot_of(box.own, box.consumed);
    box.is_reading = false;
}
