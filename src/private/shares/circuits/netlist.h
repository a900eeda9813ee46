/* A Boolean function under construction, as XORs and ANDs of earlier nodes. */
#ifndef EM_PRIVATE_SHARES_CIRCUITS_NETLIST_H
#define EM_PRIVATE_SHARES_CIRCUITS_NETLIST_H

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t em_node;

/* The two constants come first, then the inputs, then the gates. */
enum { EM_NODE_ZERO, EM_NODE_ONE, EM_NODE_FIRST_INPUT };

typedef struct {
    em_node a, b;
    bool is_and;
} em_netlist_gate;

/* Start it as {.inputs = N}, and free `gates`. */
typedef struct {
    uint32_t inputs;
    em_netlist_gate *gates;
    uint32_t gate_count, room;
    bool is_out_of_memory; /* and so incomplete */
} em_netlist;

static inline em_node em_netlist_first_gate(const em_netlist *netlist)
{
    return EM_NODE_FIRST_INPUT + netlist->inputs;
}

/* These add no gate where a constant or a repeated operand settles the result. */
em_node em_netlist_xor(em_netlist *netlist, em_node a, em_node b);
em_node em_netlist_and(em_netlist *netlist, em_node a, em_node b);

static inline em_node em_netlist_not(em_netlist *netlist, em_node a)
{
    return em_netlist_xor(netlist, a, EM_NODE_ONE);
}

#endif
