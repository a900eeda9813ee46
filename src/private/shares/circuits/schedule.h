/* A netlist put in the order in which the parties evaluate it.
 *
 * Gates that no output needs are gone. The rest form phases: XORs, the ANDs of level 1, XORs, the
 * ANDs of level 2, and so on, ending with XORs. A value occupies a slot only while it is needed, so
 * that many instances fit the cache. The constants and inputs start in the slots that their nodes
 * number, and the outputs end in the last slots. */
#ifndef EM_PRIVATE_SHARES_CIRCUITS_SCHEDULE_H
#define EM_PRIVATE_SHARES_CIRCUITS_SCHEDULE_H

#include "private/shares/circuits/netlist.h"

/* Slots. `out` may be `a` or `b`, so a phase's gates must run in order. */
typedef struct {
    uint32_t a, b, out;
} em_gate;

typedef struct {
    uint32_t slots, first_output;
    uint32_t depth, ands;
    uint32_t *starts; /* phase p is gates[starts[p]] up to gates[starts[p + 1]] */
    em_gate *gates;
} em_schedule;

static inline uint32_t em_schedule_phases(const em_schedule *schedule)
{
    return 2 * schedule->depth + 1;
}

/* Uses up the netlist. Returns NULL if memory runs out. */
em_schedule *em_schedule_make(em_netlist *netlist, const em_node *outputs, uint32_t output_count);

/* Evaluates 64 instances in the clear, one in each bit of a slot's word: for checking results. The
 * caller sets the input slots. */
void em_schedule_evaluate(const em_schedule *schedule, uint64_t slots[]);

/* NULL is allowed. */
void em_schedule_free(em_schedule *schedule);

#endif
