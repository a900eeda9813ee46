#include "private/shares/circuits/schedule.h"

#include <stdlib.h>

typedef struct {
    uint32_t readers; /* that have yet to run */
    uint32_t depth, slot;
} node_state;

typedef struct {
    const em_netlist *netlist;
    em_node first_gate;
    node_state *nodes;
    uint32_t *free_slots, free_count;
    em_schedule *schedule;
} scheduler;

static void count_readers(scheduler *s, const em_node *outputs, uint32_t output_count)
{
    s->nodes[EM_NODE_ZERO].readers = s->nodes[EM_NODE_ONE].readers = 1; /* never given up */
    for (uint32_t i = 0; i < output_count; i++)
        s->nodes[outputs[i]].readers++;
    for (uint32_t i = s->netlist->gate_count; i-- > 0;) {
        if (s->nodes[s->first_gate + i].readers) {
            s->nodes[s->netlist->gates[i].a].readers++;
            s->nodes[s->netlist->gates[i].b].readers++;
        }
    }
}

static void find_depths(scheduler *s)
{
    for (uint32_t i = 0; i < s->netlist->gate_count; i++) {
        em_netlist_gate gate = s->netlist->gates[i];
        node_state *node = &s->nodes[s->first_gate + i];
        if (!node->readers)
            continue;
        uint32_t a = s->nodes[gate.a].depth, b = s->nodes[gate.b].depth;
        node->depth = (a > b ? a : b) + gate.is_and;
        s->schedule->ands += gate.is_and;
        if (node->depth > s->schedule->depth)
            s->schedule->depth = node->depth;
    }
}

static uint32_t phase_of(const scheduler *s, uint32_t gate)
{
    return 2 * s->nodes[s->first_gate + gate].depth - s->netlist->gates[gate].is_and;
}

/* A counting sort, which keeps the order within a phase. The gates still name nodes. */
static void sort_into_phases(scheduler *s)
{
    uint32_t *starts = s->schedule->starts;
    for (uint32_t i = 0; i < s->netlist->gate_count; i++)
        if (s->nodes[s->first_gate + i].readers)
            starts[phase_of(s, i)]++;
    for (uint32_t phase = 1; phase <= em_schedule_phases(s->schedule); phase++)
        starts[phase] += starts[phase - 1];
    for (uint32_t i = s->netlist->gate_count; i-- > 0;) {
        em_netlist_gate gate = s->netlist->gates[i];
        if (s->nodes[s->first_gate + i].readers)
            s->schedule->gates[--starts[phase_of(s, i)]] =
                (em_gate){gate.a, gate.b, s->first_gate + i};
    }
}

static uint32_t read_slot(scheduler *s, em_node node)
{
    if (--s->nodes[node].readers == 0)
        s->free_slots[s->free_count++] = s->nodes[node].slot;
    return s->nodes[node].slot;
}

/* The slot freed last is used first, as it is the likeliest to be in the cache. */
static void assign_slots(scheduler *s, const em_node *outputs, uint32_t output_count)
{
    em_schedule *schedule = s->schedule;
    for (; schedule->slots < s->first_gate; schedule->slots++)
        s->nodes[schedule->slots].slot = schedule->slots;
    uint32_t *end = &schedule->starts[em_schedule_phases(schedule)];
    for (em_gate *gate = schedule->gates; gate < schedule->gates + *end; gate++) {
        gate->a = read_slot(s, gate->a);
        gate->b = read_slot(s, gate->b);
        uint32_t slot = s->free_count ? s->free_slots[--s->free_count] : schedule->slots++;
        s->nodes[gate->out].slot = slot;
        gate->out = slot;
    }
    schedule->first_output = schedule->slots;
    for (uint32_t i = 0; i < output_count; i++)
        schedule->gates[(*end)++] =
            (em_gate){s->nodes[outputs[i]].slot, EM_NODE_ZERO, schedule->slots++};
}

static bool fill_schedule(scheduler *s, const em_node *outputs, uint32_t output_count)
{
    em_schedule *schedule = s->schedule;
    count_readers(s, outputs, output_count);
    find_depths(s);
    schedule->starts = calloc(em_schedule_phases(schedule) + 1, sizeof *schedule->starts);
    schedule->gates = calloc((size_t)s->netlist->gate_count + output_count + 1, sizeof(em_gate));
    if (!schedule->starts || !schedule->gates)
        return false;
    sort_into_phases(s);
    assign_slots(s, outputs, output_count);
    return true;
}

em_schedule *em_schedule_make(em_netlist *netlist, const em_node *outputs, uint32_t output_count)
{
    size_t nodes = (size_t)em_netlist_first_gate(netlist) + netlist->gate_count;
    scheduler s = {.netlist = netlist,
                   .first_gate = em_netlist_first_gate(netlist),
                   .nodes = calloc(nodes, sizeof *s.nodes),
                   .free_slots = calloc(nodes, sizeof *s.free_slots),
                   .schedule = calloc(1, sizeof *s.schedule)};
    if (netlist->is_out_of_memory || !s.nodes || !s.free_slots || !s.schedule ||
        !fill_schedule(&s, outputs, output_count)) {
        em_schedule_free(s.schedule);
        s.schedule = NULL;
    }
    free(s.nodes);
    free(s.free_slots);
    free(netlist->gates);
    *netlist = (em_netlist){0};
    return s.schedule;
}

void em_schedule_evaluate(const em_schedule *schedule, uint64_t slots[])
{
    slots[EM_NODE_ZERO] = 0;
    slots[EM_NODE_ONE] = UINT64_MAX;
    for (uint32_t phase = 0; phase < em_schedule_phases(schedule); phase++) {
        for (uint32_t i = schedule->starts[phase]; i < schedule->starts[phase + 1]; i++) {
            em_gate gate = schedule->gates[i];
            slots[gate.out] =
                phase % 2 ? slots[gate.a] & slots[gate.b] : slots[gate.a] ^ slots[gate.b];
        }
    }
}

void em_schedule_free(em_schedule *schedule)
{
    if (schedule) {
        free(schedule->starts);
        free(schedule->gates);
    }
    free(schedule);
}
