/* The board's rules, and a stream of data through it between threads that stand for processes. */
#include <pthread.h>
#include <sched.h>

#include "../support/check.h"
#include "shm/board.h"
#include "shm/segment.h"

enum { PROCESSES = 70, FAR_READER = 69, STREAM_LENGTH = 2000 };

static const int readers[] = {0, 1, FAR_READER};
static char *memory;

static em_board board_of(int me)
{
    em_board board;
    em_board_init(&board, PROCESSES, me);
    board.memory = memory;
    return board;
}

static void only_earlier_turns_are_waited_for(void)
{
    em_board owner = board_of(2);
    for (int slot = 0; slot < EM_BOARD_SLOTS; slot++)
        CHECK(em_board_claim(&owner, (em_turn){1, 5, 3}) == slot);
    CHECK(em_board_claim(&owner, (em_turn){1, 5, 4}) == EM_BOARD_WAIT);
    CHECK(em_board_claim(&owner, (em_turn){1, 6, 0}) == EM_BOARD_WAIT);
    CHECK(em_board_claim(&owner, (em_turn){1, 5, 3}) == EM_BOARD_FULL);
    CHECK(em_board_claim(&owner, (em_turn){1, 4, 9}) == EM_BOARD_FULL);
    CHECK(em_board_claim(&owner, (em_turn){2, 9, 9}) == EM_BOARD_FULL);
}

static void a_slot_lasts_until_its_last_reader(void)
{
    em_board owner = board_of(0), near = board_of(1), far = board_of(FAR_READER);
    em_board stranger = board_of(5);
    em_label label = {{1, 2, 3, 4}};
    uint64_t note = 0;
    CHECK(em_board_claim(&owner, (em_turn){0}) == 0);
    em_board_publish(&owner, 0, label, 77, readers, 3);
    em_board_leave(&owner, 0);
    CHECK(em_board_find(&stranger, 0, label, &note) == -1);
    CHECK(em_board_find(&near, 0, (em_label){{1, 2, 3, 5}}, &note) == -1);
    CHECK(em_board_find(&near, 0, label, &note) == 0 && note == 77);
    em_board_finish_reading(&near, 0, 0);
    CHECK(em_board_find(&near, 0, label, &note) == -1);
    CHECK(em_board_claim(&owner, (em_turn){0}) == 1);
    CHECK(em_board_find(&far, 0, label, &note) == 0);
    em_board_finish_reading(&far, 0, 0);
    CHECK(em_board_claim(&owner, (em_turn){0}) == 0);
}

/* Sleeps for ten seconds at a time, so a lost wake-up is a failure. */
static void *read_stream(void *place)
{
    em_board board = board_of(*(const int *)place);
    for (uint32_t i = 0; i < STREAM_LENGTH;) {
        uint64_t note;
        em_board_announce_sleep(&board);
        int slot = em_board_find(&board, 0, (em_label){{i}}, &note);
        CHECK(em_board_sleep(&board, slot < 0 ? 10000000 : 0) || slot >= 0);
        if (slot >= 0) {
            CHECK(*(uint32_t *)em_board_data(&board, 0, slot) == 3 * i++);
            em_board_finish_reading(&board, 0, slot);
        }
    }
    return NULL;
}

static void stream(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&threads[i], NULL, read_stream, (void *)&readers[i + 1]) == 0);
    em_board board = board_of(0);
    for (uint32_t i = 0; i < STREAM_LENGTH; i++) {
        int slot;
        while ((slot = em_board_claim(&board, (em_turn){1, 1, i})) == EM_BOARD_WAIT)
            sched_yield();
        CHECK(slot >= 0);
        *(uint32_t *)em_board_data(&board, 0, slot) = 3 * i;
        em_board_publish(&board, slot, (em_label){{i}}, 0, readers, 3);
        em_board_leave(&board, slot);
    }
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

int main(void)
{
    em_board layout;
    em_segment_name name;
    size_t size = em_board_init(&layout, PROCESSES, 0);
    CHECK((memory = em_segment_create(size, &name)) != NULL);
    only_earlier_turns_are_waited_for();
    a_slot_lasts_until_its_last_reader();
    stream();
    em_segment_detach(memory);
    return 0;
}
