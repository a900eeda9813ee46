#include "private/shares/circuits/netlist.h"

#include <stdlib.h>

static em_node add_gate(em_netlist *netlist, em_netlist_gate gate)
{
    if (netlist->gate_count == netlist->room) {
        uint32_t room = 2 * netlist->room + 256;
        em_netlist_gate *larger = realloc(netlist->gates, room * sizeof gate);
        if (!larger) {
            netlist->is_out_of_memory = true;
            return EM_NODE_ZERO;
        }
        netlist->gates = larger;
        netlist->room = room;
    }
    netlist->gates[netlist->gate_count] = gate;
    return em_netlist_first_gate(netlist) + netlist->gate_count++;
}

em_node em_netlist_xor(em_netlist *netlist, em_node a, em_node b)
{
    if (a == b)
        return EM_NODE_ZERO;
    if (a == EM_NODE_ZERO || b == EM_NODE_ZERO)
        return a == EM_NODE_ZERO ? b : a;
    return add_gate(netlist, (em_netlist_gate){a, b, .is_and = false});
}

em_node em_netlist_and(em_netlist *netlist, em_node a, em_node b)
{
    if (a == EM_NODE_ZERO || b == EM_NODE_ZERO)
        return EM_NODE_ZERO;
    if (a == b || a == EM_NODE_ONE || b == EM_NODE_ONE)
        return a == EM_NODE_ONE ? b : a;
    return add_gate(netlist, (em_netlist_gate){a, b, .is_and = true});
}
