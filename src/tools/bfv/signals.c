#include "tools/bfv/signals.h"

#include <signal.h>

#include "private/bfv/files/draft.h"

static void (*_Atomic undo_on_signal)(void);

void em_bfv_on_signal(void (*undo)(void))
{
    undo_on_signal = undo;
}

static void end_by_signal(int number)
{
    em_draft_remove_partial_files();
    void (*undo)(void) = undo_on_signal;
    if (undo)
        undo();
    raise(number);
}

void em_bfv_handle_signals(void)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGTERM};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        struct sigaction before, action = {.sa_handler = end_by_signal, .sa_flags = SA_RESETHAND};
        if (sigaction(endings[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(endings[i], &action, NULL);
    }
    signal(SIGXFSZ, SIG_IGN); /* the write then fails, and says why */
}
