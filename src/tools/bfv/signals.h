/* An interrupted empich bfv leaves no part of its output. */
#ifndef EM_TOOLS_BFV_SIGNALS_H
#define EM_TOOLS_BFV_SIGNALS_H

void em_bfv_handle_signals(void);

/* Has the handler call `undo` too, or nothing more if it is NULL. */
void em_bfv_on_signal(void (*undo)(void));

#endif
