/* The slots' rules, and a stream of data through them between threads that stand for processes. */
#include <pthread.h>
#include <sched.h>

#include "../support/check.h"
#include "shm/segment.h"
#include "shm/slots.h"

enum { PROCESSES = 70, FAR_READER = 69, STREAM_LENGTH = 2000 };

static const int readers[] = {0, 1, FAR_READER};
static char *memory;

static em_slots slots_of(int me)
{
    em_slots slots;
    em_slots_init(&slots, PROCESSES, me);
    slots.memory = memory;
    return slots;
}

static void only_earlier_turns_are_waited_for(void)
{
    em_slots owner = slots_of(2);
    for (int slot = 0; slot < EM_SLOTS_PER_PROCESS; slot++)
        CHECK(em_slots_claim(&owner, (em_turn){1, 5, 3}) == slot);
    CHECK(em_slots_claim(&owner, (em_turn){1, 5, 4}) == EM_SLOTS_WAIT);
    CHECK(em_slots_claim(&owner, (em_turn){1, 6, 0}) == EM_SLOTS_WAIT);
    CHECK(em_slots_claim(&owner, (em_turn){1, 5, 3}) == EM_SLOTS_FULL);
    CHECK(em_slots_claim(&owner, (em_turn){1, 4, 9}) == EM_SLOTS_FULL);
    CHECK(em_slots_claim(&owner, (em_turn){2, 9, 9}) == EM_SLOTS_FULL);
}

static void a_slot_lasts_until_its_last_reader(void)
{
    em_slots owner = slots_of(0), near = slots_of(1), far = slots_of(FAR_READER);
    em_slots stranger = slots_of(5);
    em_label label = {{1, 4}};
    uint64_t size = 0;
    CHECK(em_slots_claim(&owner, (em_turn){0}) == 0);
    em_slots_publish(&owner, 0, label, 77, readers, 3);
    em_slots_leave(&owner, 0);
    CHECK(em_slots_find(&stranger, 0, label, &size) == -1);
    CHECK(em_slots_find(&near, 0, (em_label){{1, 5}}, &size) == -1);
    CHECK(em_slots_find(&near, 0, label, &size) == 0 && size == 77);
    em_slots_finish_reading(&near, 0, 0);
    CHECK(em_slots_find(&near, 0, label, &size) == -1);
    CHECK(em_slots_claim(&owner, (em_turn){0}) == 1);
    CHECK(em_slots_find(&far, 0, label, &size) == 0);
    em_slots_finish_reading(&far, 0, 0);
    CHECK(em_slots_claim(&owner, (em_turn){0}) == 0);
}

/* Sleeps for ten seconds at a time, so a lost wake-up is a failure. */
static void *read_stream(void *place)
{
    em_slots slots = slots_of(*(const int *)place);
    for (uint32_t i = 0; i < STREAM_LENGTH;) {
        uint64_t size;
        em_slots_announce_sleep(&slots);
        int slot = em_slots_find(&slots, 0, (em_label){{i}}, &size);
        CHECK(em_slots_sleep(&slots, slot < 0 ? 10000000 : 0) || slot >= 0);
        if (slot >= 0) {
            CHECK(*(uint32_t *)em_slots_data(&slots, 0, slot) == 3 * i++);
            em_slots_finish_reading(&slots, 0, slot);
        }
    }
    return NULL;
}

static void stream(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&threads[i], NULL, read_stream, (void *)&readers[i + 1]) == 0);
    em_slots slots = slots_of(0);
    for (uint32_t i = 0; i < STREAM_LENGTH; i++) {
        int slot;
        while ((slot = em_slots_claim(&slots, (em_turn){1, 1, i})) == EM_SLOTS_WAIT)
            sched_yield();
        CHECK(slot >= 0);
        *(uint32_t *)em_slots_data(&slots, 0, slot) = 3 * i;
        em_slots_publish(&slots, slot, (em_label){{i}}, 0, readers, 3);
        em_slots_leave(&slots, slot);
    }
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

int main(void)
{
    em_slots layout;
    em_segment_name name;
    size_t size = em_slots_init(&layout, PROCESSES, 0);
    CHECK((memory = em_segment_create(size, &name)) != NULL);
    only_earlier_turns_are_waited_for();
    a_slot_lasts_until_its_last_reader();
    stream();
    em_segment_detach(memory);
    return 0;
}
