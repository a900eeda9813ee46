/* The slots' rules, and a stream of data through them between processes that sleep. */
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../support/check.h"
#include "shm/bell.h"
#include "shm/segment.h"
#include "shm/slots.h"

enum { PROCESSES = 70, FAR_READER = 69, STREAM_LENGTH = 2000 };

static const int readers[] = {0, 1, FAR_READER};
static char *memory;
static int silent[2]; /* a pipe */

static em_slots slots_of(int me)
{
    em_slots slots;
    em_slots_init(&slots, PROCESSES, me);
    slots.memory = memory;
    return slots;
}

static int claim_long(em_slots *slots, em_turn turn)
{
    return em_slots_claim(slots, turn, (em_label){0}, EM_SHORT_SLOT_BYTES + 1);
}

static void a_taken_short_slot_gives_way_to_a_long_one(void)
{
    em_slots owner = slots_of(3);
    for (uint64_t serial = 0; serial < EM_SHORT_SLOTS + 2; serial++) {
        int slot = em_slots_claim(&owner, (em_turn){0}, (em_label){.serial = serial}, 1);
        CHECK(slot >= 0 && (slot >= EM_SLOTS_PER_PROCESS) == (serial < EM_SHORT_SLOTS));
    }
    CHECK(em_slots_claim(&owner, (em_turn){0}, (em_label){0}, EM_SLOT_BYTES + 1) == EM_SLOTS_FULL);
}

static void only_earlier_turns_are_waited_for(void)
{
    em_slots owner = slots_of(2);
    for (int slot = 0; slot < EM_SLOTS_PER_PROCESS; slot++)
        CHECK(claim_long(&owner, (em_turn){1, 5, 3}) == slot);
    CHECK(claim_long(&owner, (em_turn){1, 5, 4}) == EM_SLOTS_WAIT);
    CHECK(claim_long(&owner, (em_turn){1, 6, 0}) == EM_SLOTS_WAIT);
    CHECK(claim_long(&owner, (em_turn){1, 5, 3}) == EM_SLOTS_FULL);
    CHECK(claim_long(&owner, (em_turn){1, 4, 9}) == EM_SLOTS_FULL);
    CHECK(claim_long(&owner, (em_turn){2, 9, 9}) == EM_SLOTS_FULL);
}

static void a_slot_lasts_until_its_last_reader(void)
{
    em_slots owner = slots_of(0), near = slots_of(1), far = slots_of(FAR_READER);
    em_slots stranger = slots_of(5);
    em_label label = {{1, 4}, 0};
    uint64_t size = 0;
    CHECK(claim_long(&owner, (em_turn){0}) == 0);
    em_slots_publish(&owner, 0, label, 77, readers, 3);
    em_slots_leave(&owner, 0);
    CHECK(em_slots_find(&stranger, 0, label, &size) == -1);
    CHECK(em_slots_find(&near, 0, (em_label){{1, 5}, 0}, &size) == -1);
    CHECK(em_slots_find(&near, 0, label, &size) == 0 && size == 77);
    em_slots_finish_reading(&near, 0, 0);
    CHECK(em_slots_find(&near, 0, label, &size) == -1);
    CHECK(claim_long(&owner, (em_turn){0}) == 1);
    CHECK(em_slots_find(&far, 0, label, &size) == 0);
    em_slots_finish_reading(&far, 0, 0);
    CHECK(claim_long(&owner, (em_turn){0}) == 0);
}

/* Sleeps for ten seconds at a time, so a lost wake-up is a failure. */
static void sleep_unless(bool has_found)
{
    if (has_found)
        em_bell_withdraw();
    else
        CHECK(em_bell_sleep(10000000, (struct pollfd){.fd = EM_NO_DESCRIPTOR}));
}

static void read_stream(int me)
{
    em_slots slots = slots_of(me);
    for (uint32_t i = 0; i < STREAM_LENGTH;) {
        uint64_t size;
        CHECK(em_bell_announce_sleep(me == FAR_READER ? silent[0] : EM_NO_DESCRIPTOR));
        int slot = em_slots_find(&slots, 0, (em_label){{i}, i}, &size);
        sleep_unless(slot >= 0);
        if (slot >= 0) {
            CHECK(*(uint32_t *)em_slots_data(&slots, 0, slot) == 3 * i++);
            em_slots_finish_reading(&slots, 0, slot);
        }
    }
}

static void write_stream(const em_bell *bells)
{
    em_slots slots = slots_of(0);
    while (!bells[readers[1]].has_slept || !bells[readers[2]].has_slept)
        sched_yield();
    for (uint32_t i = 0; i < STREAM_LENGTH;) {
        CHECK(em_bell_announce_sleep(EM_NO_DESCRIPTOR));
        em_label label = {{i}, i};
        int slot = em_slots_claim(&slots, (em_turn){1, 1, i}, label, i % 3 ? 4 : EM_SLOT_BYTES);
        CHECK(slot != EM_SLOTS_FULL);
        sleep_unless(slot >= 0);
        if (slot >= 0) {
            *(uint32_t *)em_slots_data(&slots, 0, slot) = 3 * i++;
            em_slots_publish(&slots, slot, label, 0, readers, 3);
            em_slots_leave(&slots, slot);
        }
    }
}

static void stream(void)
{
    em_segment_name name;
    em_bell *bells = em_segment_create(PROCESSES * sizeof *bells, &name);
    CHECK(bells != NULL && pipe(silent) == 0);
    for (int i = 1; i < 3; i++) {
        if (fork() == 0) {
            em_bells_attach(bells, readers[i]);
            read_stream(readers[i]);
            _exit(0);
        }
    }
    em_bells_attach(bells, 0);
    write_stream(bells);
    for (int i = 1, status; i < 3; i++)
        CHECK(wait(&status) > 0 && status == 0);

    /* One that cannot be rung must not sleep again. */
    CHECK(em_bell_announce_sleep(silent[0]));
    bells[0].socket_name ^= 2;
    em_bell_ring(0);
    CHECK(!em_bell_announce_sleep(silent[0]));
    em_bells_detach();
    em_segment_detach(bells);
}

int main(void)
{
    em_slots layout;
    em_segment_name name;
    size_t size = em_slots_init(&layout, PROCESSES, 0);
    CHECK((memory = em_segment_create(size, &name)) != NULL);
    only_earlier_turns_are_waited_for();
    a_slot_lasts_until_its_last_reader();
    a_taken_short_slot_gives_way_to_a_long_one();
    stream();
    em_segment_detach(memory);
    return 0;
}
