/* The chunk plan fits its buffer and follows the model, and the workers run each task once. */
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../support/check.h"
#include "base/workers.h"
#include "net/chop.h"
#include "protocol/record.h"

static const em_chop_costs costs = {.send_seconds = 4.5e-6, .cipher_seconds = 0.04e-9};

static size_t chunk_of(em_chop chop)
{
    return (size_t)chop.segments * chop.segment_bytes;
}

static void test_plans_are_in_bounds(void)
{
    static const size_t settings[] = {0, EM_CHUNK_MIN_BYTES, 131073, EM_CHUNK_MAX_BYTES};
    for (int threads = 1; threads <= EM_THREADS_MAX; threads++) {
        for (uint64_t size = 1; size < (uint64_t)1 << 40; size = size * 3 + 1) {
            for (int i = 0; i < 8; i++) {
                em_chop chop = em_chop_plan(&costs, size, threads, settings[i / 2], i % 2);
                CHECK(chop.segments % threads == 0 && chop.segments <= EM_THREADS_MAX);
                CHECK(chop.segment_bytes >= 64 && chop.segment_bytes <= EM_RECORD_MAX_BODY);
                CHECK(chunk_of(chop) <= EM_CHUNK_MAX_BYTES + 1024);
                CHECK(chunk_of(chop) >= settings[i / 2]);
            }
        }
    }
}

static void test_plans_follow_the_model(void)
{
    em_chop_costs slow_cipher = {costs.send_seconds, 10 * costs.cipher_seconds};
    size_t usual = chunk_of(em_chop_plan(&costs, 1 << 20, 1, 0, false));
    CHECK(usual >= 183 << 10 && usual < 184 << 10); /* three packets */
    CHECK(chunk_of(em_chop_plan(&costs, 1 << 17, 1, 0, false)) < usual);
    CHECK(chunk_of(em_chop_plan(&costs, 1 << 24, 1, 0, false)) > usual);
    CHECK(chunk_of(em_chop_plan(&costs, 1 << 20, 1, 0, true)) > usual);
    CHECK(chunk_of(em_chop_plan(&slow_cipher, 1 << 20, 1, 0, false)) < usual);
}

static void count_run(void *runs, int index)
{
    ((int *)runs)[index]++;
}

static void test_each_task_runs_once(void)
{
    /* Each pair of counts ten times. On a busy machine, every round can cost a time slice. */
    for (int round = 0; round < 10 * 5 * (EM_THREADS_MAX + 1); round++) {
        int runs[EM_THREADS_MAX] = {0}, count = round % (EM_THREADS_MAX + 1);
        em_workers_run(1 + round % 5, count, count_run, runs);
        for (int i = 0; i < EM_THREADS_MAX; i++)
            CHECK(runs[i] == (i < count));
    }
}

/* Returns only if two threads are in it at once. */
static void meet(void *arrived, int index)
{
    (void)index;
    __atomic_add_fetch((int *)arrived, 1, __ATOMIC_SEQ_CST);
    while (__atomic_load_n((int *)arrived, __ATOMIC_SEQ_CST) < 2)
        usleep(100);
}

static void test_workers_help_then_sleep(void)
{
    for (int round = 0; round < 3; round++) {
        while (em_workers_awake() > 0)
            usleep(1000);
        int arrived = 0;
        em_workers_run(2, 2, meet, &arrived);
        CHECK(arrived == 2);
    }
}

static void test_fork_leaves_no_workers(void)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        em_workers_stop(); /* would wait for ever on the parent's threads */
        _exit(em_workers_awake());
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(void)
{
    alarm(120);
    test_plans_are_in_bounds();
    test_plans_follow_the_model();
    test_each_task_runs_once();
    test_fork_leaves_no_workers();
    test_workers_help_then_sleep();
    em_workers_stop();
    CHECK(em_workers_awake() == 0);
    test_workers_help_then_sleep();
    em_workers_stop();
    return 0;
}
