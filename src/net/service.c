/* Telling the thread each time that the program comes and goes would take system calls. So the
 * thread looks after a pause whether the program has polled meanwhile. Each look that finds nothing
 * to do doubles the pause, and with no work left the thread stops looking. The program sets its
 * timer when it next leaves work behind. */
#include "net/service.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/thread.h"
#include "net/turn.h"

/* In milliseconds. The longest is below EM_POLL_GAP_MAX_SECONDS, so that it counts in full. */
#define SHORTEST_PAUSE 1
#define LONGEST_PAUSE 32
#define IDLE_PAUSE_WITHOUT_DESCRIPTOR 100
#define NO_LIMIT (-1)

typedef struct {
    int milliseconds;
    bool wakes_for_wire;
} rest;

void em_service_prepare(em_net *net)
{
    pthread_mutex_init(&net->service.mutex, NULL);
    net->service.timer = -1;
}

void em_service_free(em_net *net)
{
    pthread_mutex_destroy(&net->service.mutex);
    if (net->service.timer >= 0)
        close(net->service.timer);
}

/* Without the flag, a busy thread would take the lock again before the program had woken. */
void em_service_wait_for_lock(em_net *net)
{
    net->service.is_lock_wanted = true;
    pthread_mutex_lock(&net->service.mutex);
    net->service.is_lock_wanted = false;
}

static void wake_after(const em_service *service, long nanoseconds)
{
    timerfd_settime(service->timer, 0, &(struct itimerspec){.it_value.tv_nsec = nanoseconds}, NULL);
}

void em_service_set_timer(em_net *net)
{
    em_service *service = &net->service;
    service->needs_timer = false;
    service->seen_epoch = net->epoch;
    wake_after(service, service->pause * 1000000L);
}

void em_service_shorten_pause(em_net *net)
{
    net->service.pause = SHORTEST_PAUSE;
}

static int longer_pause(em_service *service)
{
    int pause = service->pause;
    service->pause = pause < LONGEST_PAUSE ? 2 * pause : pause;
    return pause;
}

/* A wire that has just woken the thread in vain would do so again at once. */
static rest plan_rest(em_net *net, bool program_is_away, bool wire_has_woken)
{
    em_service *service = &net->service;
    bool has_work = em_service_has_work(net);
    int pause = longer_pause(service);
    service->needs_timer = program_is_away || !(has_work || wire_has_woken);
    if (has_work || wire_has_woken)
        return (rest){pause, .wakes_for_wire = program_is_away && !wire_has_woken};
    return (rest){net->config.wire_type->descriptor ? NO_LIMIT : IDLE_PAUSE_WITHOUT_DESCRIPTOR,
                  .wakes_for_wire = true};
}

static rest look(em_net *net, bool wire_has_woken)
{
    em_service *service = &net->service;
    if (service->is_lock_wanted || pthread_mutex_trylock(&service->mutex) != 0)
        return (rest){longer_pause(service), .wakes_for_wire = false};
    bool program_is_away = net->epoch == service->seen_epoch ||
                           em_now_coarse() - net->polled.last_poll > LONGEST_PAUSE / 1000.0;
    service->seen_epoch = net->epoch;
    service->has_turn = true;
    bool worked = program_is_away && em_turn_for_service(net);
    service->has_turn = false;
    if (worked)
        em_service_shorten_pause(net);
    rest next = worked ? (rest){0} : plan_rest(net, program_is_away, wire_has_woken);
    pthread_mutex_unlock(&service->mutex);
    return next;
}

/* Returns true if the wire has ended it. */
static bool take_rest(em_net *net, rest plan)
{
    int wire = plan.wakes_for_wire
                   ? em_wire_descriptor(net->config.wire_type, net->wire, EM_WAKE_WITHOUT_MESSAGES)
                   : -1;
    struct pollfd sources[] = {{net->service.timer, POLLIN, 0}, {wire, POLLIN, 0}};
    poll(sources, 2, plan.milliseconds);
    uint64_t expiries;
    if (sources[0].revents)
        (void)!read(net->service.timer, &expiries, sizeof expiries);
    return sources[1].revents != 0;
}

static void serve(em_net *net)
{
    for (bool wire_has_woken = false; !net->service.is_stopping;)
        wire_has_woken = take_rest(net, look(net, wire_has_woken));
}

static void *run(void *argument)
{
    em_net *net = argument;
    pthread_setname_np(pthread_self(), "empich-service");
    if (setjmp(net->service.on_failure) == 0) {
        serve(net);
    } else {
        net->service.has_turn = false;
        pthread_mutex_unlock(&net->service.mutex);
    }
    return NULL;
}

int em_service_start(em_net *net, em_error *error)
{
    em_service *service = &net->service;
    service->pause = SHORTEST_PAUSE;
    service->timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    int error_number = service->timer < 0 ? errno : em_thread_start(&service->thread, run, net);
    if (error_number != 0)
        return em_fail(error,
                       "rank %d cannot start its service thread (%s), so its messages move only "
                       "while it is in an MPI call. Raise its limit on threads (ulimit -u), memory "
                       "(ulimit -v) or file descriptors (ulimit -n).",
                       net->config.rank, strerror(error_number));
    service->process = getpid();
    return 0;
}

void em_service_stop(em_net *net)
{
    em_service *service = &net->service;
    if (service->process != getpid() || atomic_exchange(&service->is_stopping, true))
        return;
    wake_after(service, 1);
    pthread_join(service->thread, NULL);
}
