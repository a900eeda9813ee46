/* Many senders fill one small ring: every message arrives once, whole and in its sender's order. */
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../support/check.h"
#include "shm/mailbox.h"

enum { PROCESSES = 4, CELLS = 3, WORDS = 50, MESSAGES = 5000 };

static void send_all(int self)
{
    for (int number = 0; number < MESSAGES; number++) {
        int *cell;
        while (!(cell = em_mailbox_claim(0)))
            sched_yield();
        cell[0] = self;
        for (int i = 1; i < WORDS; i++)
            cell[i] = number;
        em_mailbox_post(cell);
    }
}

static void receive_all(void)
{
    int expected[PROCESSES] = {0};
    for (int left = (PROCESSES - 1) * MESSAGES; left > 0; left--) {
        const int *cell;
        while (!(cell = em_mailbox_peek()))
            sched_yield();
        for (int i = 1; i < WORDS; i++)
            CHECK(cell[i] == expected[cell[0]]);
        expected[cell[0]]++;
        em_mailbox_consume();
    }
    CHECK(!em_mailbox_peek());
}

static void test_a_full_ring_refuses(void)
{
    for (int i = 0; i < CELLS; i++)
        em_mailbox_post(em_mailbox_claim(0));
    CHECK(!em_mailbox_claim(0) && em_mailbox_claim(1));
    em_mailbox_consume();
    CHECK(em_mailbox_claim(0));
}

int main(void)
{
    void *memory = mmap(NULL, em_mailbox_bytes(PROCESSES, CELLS, sizeof(int[WORDS])),
                        PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int self = PROCESSES - 1, status;
    while (self > 0 && fork() > 0)
        self--;
    alarm(120);
    CHECK(em_mailbox_attach(memory, PROCESSES, self, CELLS, sizeof(int[WORDS])) == 0);
    if (self > 0) {
        send_all(self);
        _exit(0);
    }
    receive_all();
    while (wait(&status) > 0)
        CHECK(status == 0);
    test_a_full_ring_refuses();
    em_mailbox_detach();
    return 0;
}
