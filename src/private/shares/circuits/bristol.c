/*   GATES WIRES
 *   INPUTS WIDTH...
 *   OUTPUTS WIDTH...
 *   READS WRITES WIRE... WIRE... KIND       one line for each gate
 *
 * The inputs are the first wires, and the outputs the last. */
#include "private/shares/circuits/bristol.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

typedef struct {
    const char *text;
    size_t length;
} word;

typedef struct {
    const char *at;
    int line;
    int wire_count;
    em_node *wires; /* one more than the node that each holds, or 0 until it is written */
    em_netlist *netlist;
    em_error *error;
} reader;

typedef enum { XOR, AND, MAND, INV, NOT, EQW, EQ, KINDS } gate_kind;

static const struct {
    const char *name;
    int reads; /* for each wire written */
} kinds[KINDS] = {{"XOR", 2}, {"AND", 2}, {"MAND", 2}, {"INV", 1},
                  {"NOT", 1}, {"EQW", 1}, {"EQ", 1}};

/* Empty at the end of the line, or where a comment starts. */
static word next_word(reader *r)
{
    r->at += strspn(r->at, EM_BLANKS);
    word next = {r->at, strcspn(r->at, EM_BLANKS "\n#")};
    r->at += next.length;
    return next;
}

/* Moves on to the next word, on whatever line. Returns false if there is none. */
static bool find_line(reader *r)
{
    for (int line = r->line;; line++, r->at++) {
        r->at += strspn(r->at, EM_BLANKS);
        if (*r->at == '#')
            r->at += strcspn(r->at, "\n");
        if (*r->at == '\0')
            return false;
        r->line = line;
        if (*r->at != '\n')
            return true;
    }
}

static int read_number(reader *r, const char *what, int least, int most, int *number)
{
    word next = next_word(r);
    if (next.length == 0)
        return em_fail(r->error, "%s is missing", what);
    if (!em_text_number(next.text, next.length, most, number) || *number < least)
        return em_fail(r->error, "%s must be from %d to %d, not '%.*s'", what, least, most,
                       em_quoted_length(next.length), next.text);
    return 0;
}

static int end_line(reader *r)
{
    word next = next_word(r);
    if (next.length)
        return em_fail(r->error, "the line should end before '%.*s'", em_quoted_length(next.length),
                       next.text);
    return 0;
}

static int read_values(reader *r, const char *what, em_bristol_values *values)
{
    find_line(r);
    if (read_number(r, what, 1, EM_BRISTOL_MAX_VALUES, &values->count))
        return -1;
    values->bits = 0;
    for (int i = 0; i < values->count; i++) {
        if (read_number(r, "a value's width", 1, EM_BRISTOL_MAX_BITS, &values->widths[i]))
            return -1;
        values->bits += values->widths[i];
    }
    if (values->bits > EM_BRISTOL_MAX_BITS)
        return em_fail(r->error, "these values have %d bits, and the limit is %d", values->bits,
                       EM_BRISTOL_MAX_BITS);
    if (values->bits > r->wire_count)
        return em_fail(r->error, "these values have %d bits, but the circuit has %d wires",
                       values->bits, r->wire_count);
    return end_line(r);
}

static int read_header(reader *r, em_bristol *circuit, int *gate_count)
{
    find_line(r);
    if (read_number(r, "the number of gates", 0, EM_BRISTOL_MAX_GATES, gate_count) ||
        read_number(r, "the number of wires", 1, EM_BRISTOL_MAX_WIRES, &r->wire_count) ||
        end_line(r))
        return -1;
    if (read_values(r, "the number of inputs", &circuit->inputs) ||
        read_values(r, "the number of outputs", &circuit->outputs)) {
        em_error cause = *r->error;
        return em_fail(r->error,
                       "%s. Bristol Fashion, unlike the older Bristol Format, has a line for the "
                       "inputs and one for the outputs: how many, and then each one's width",
                       cause.text);
    }
    return 0;
}

/* The kind is the line's last word, and decides what the others mean. */
static int find_kind(const reader *r, int *words, gate_kind *kind)
{
    reader ahead = *r;
    word last = {r->at, 0};
    *words = 0;
    for (word next; (next = next_word(&ahead)).length; ++*words)
        last = next;
    for (*kind = 0; *kind < KINDS; ++*kind)
        if (strlen(kinds[*kind].name) == last.length &&
            strncasecmp(kinds[*kind].name, last.text, last.length) == 0)
            return 0;
    return em_fail(r->error, "a gate ends with XOR, AND, INV, NOT, EQ, EQW or MAND, not '%.*s'",
                   em_quoted_length(last.length), last.text);
}

static int read_operands(reader *r, gate_kind kind, em_node *operands, int count)
{
    for (int i = 0, number = 0; i < count; i++) {
        if (kind == EQ ? read_number(r, "EQ's constant", 0, 1, &number)
                       : read_number(r, "a wire", 0, r->wire_count - 1, &number))
            return -1;
        if (kind != EQ && !r->wires[number])
            return em_fail(r->error, "wire %d is read before any gate has written it", number);
        operands[i] = kind != EQ ? r->wires[number] - 1 : number ? EM_NODE_ONE : EM_NODE_ZERO;
    }
    return 0;
}

static int write_wires(reader *r, gate_kind kind, const em_node *operands, int count)
{
    for (int i = 0, wire = 0; i < count; i++) {
        if (read_number(r, "a wire", 0, r->wire_count - 1, &wire))
            return -1;
        em_node node = operands[i];
        if (kind == XOR)
            node = em_netlist_xor(r->netlist, node, operands[1]);
        else if (kind == AND || kind == MAND)
            node = em_netlist_and(r->netlist, node, operands[count + i]);
        else if (kind == INV || kind == NOT)
            node = em_netlist_not(r->netlist, node);
        r->wires[wire] = node + 1;
    }
    return 0;
}

static int read_gate(reader *r)
{
    gate_kind kind = XOR;
    int words = 0, reads = 0, writes = 0;
    if (find_kind(r, &words, &kind) ||
        read_number(r, "the number of wires read", 1, EM_BRISTOL_MAX_WIRES, &reads) ||
        read_number(r, "the number of wires written", 1, EM_BRISTOL_MAX_WIRES, &writes))
        return -1;
    if (reads != kinds[kind].reads * writes || (kind != MAND && writes != 1))
        return em_fail(r->error, "%s cannot read %d wires and write %d", kinds[kind].name, reads,
                       writes);
    if (words - 3 != reads + writes)
        return em_fail(r->error, "this gate should list %d wires, not %d", reads + writes,
                       words - 3);
    em_node *operands = calloc((size_t)reads + 1, sizeof *operands);
    if (!operands)
        return em_fail(r->error, "out of memory");
    bool is_bad = read_operands(r, kind, operands, reads) || write_wires(r, kind, operands, writes);
    free(operands);
    next_word(r);
    return is_bad ? -1 : 0;
}

static int read_gates(reader *r, int gate_count)
{
    int found = 0;
    for (; find_line(r); found++) {
        if (found == gate_count)
            return em_fail(r->error, "the first line promises only %d gates", gate_count);
        if (read_gate(r))
            return -1;
    }
    if (found < gate_count)
        return em_fail(r->error, "the file ends after %d of its %d gates", found, gate_count);
    return 0;
}

static int read_circuit(reader *r, em_bristol *circuit)
{
    int gate_count = 0;
    if (read_header(r, circuit, &gate_count))
        return -1;
    int outputs_line = r->line;
    r->wires = calloc((size_t)r->wire_count, sizeof *r->wires);
    if (!r->wires)
        return em_fail(r->error, "out of memory");
    r->netlist->inputs = (uint32_t)circuit->inputs.bits;
    for (uint32_t i = 0; i < r->netlist->inputs; i++)
        r->wires[i] = EM_NODE_FIRST_INPUT + i + 1;
    if (read_gates(r, gate_count))
        return -1;

    r->line = outputs_line;
    int first_output = r->wire_count - circuit->outputs.bits;
    for (int wire = first_output; wire < r->wire_count; wire++)
        if (r->wires[wire]-- == 0)
            return em_fail(r->error, "wire %d is an output, but no gate writes it", wire);
    circuit->schedule =
        em_schedule_make(r->netlist, r->wires + first_output, (uint32_t)circuit->outputs.bits);
    return circuit->schedule ? 0 : em_fail(r->error, "out of memory");
}

int em_bristol_parse(em_bristol *circuit, const char *text, em_error *error)
{
    em_netlist netlist = {0};
    reader r = {.at = text, .line = 1, .netlist = &netlist, .error = error};
    circuit->schedule = NULL;
    int status = read_circuit(&r, circuit);
    free(r.wires);
    free(netlist.gates);
    return status ? em_fail_on_line(error, r.line) : 0;
}
