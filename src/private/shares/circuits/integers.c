#include "private/shares/circuits/integers.h"

enum { BITS = 64, SIGN = BITS - 1 };

/* Bits above a number's width are EM_NODE_ZERO. */
typedef struct {
    em_node bits[BITS];
} number;

static number input(unsigned first, unsigned width)
{
    number value = {0};
    for (unsigned i = 0; i < width; i++)
        value.bits[i] = EM_NODE_FIRST_INPUT + first + i;
    return value;
}

/* `a` where `flag` is clear, and `b` where it is set. */
static em_node choose(em_netlist *n, em_node flag, em_node a, em_node b)
{
    return em_netlist_xor(n, a, em_netlist_and(n, flag, em_netlist_xor(n, a, b)));
}

/* Bit i is the carry out of bit i of a + b. This is Sklansky's network, of depth 7; where only the
 * top carry is used, scheduling prunes it to a tree. */
static number carries(em_netlist *n, const number *a, const number *b)
{
    number carry, passes;
    for (unsigned i = 0; i < BITS; i++) {
        passes.bits[i] = em_netlist_xor(n, a->bits[i], b->bits[i]);
        /* Rippling through each pair of bits saves an AND, and costs no level. */
        carry.bits[i] = i % 2 ? choose(n, passes.bits[i], a->bits[i], carry.bits[i - 1])
                              : em_netlist_and(n, a->bits[i], b->bits[i]);
        if (i % 2)
            passes.bits[i] = em_netlist_and(n, passes.bits[i], passes.bits[i - 1]);
    }
    for (unsigned span = 2; span < BITS; span *= 2) {
        for (unsigned i = 0; i < BITS; i++) {
            if (!(i & span))
                continue;
            unsigned below = (i & ~(span - 1)) - 1;
            em_node passed = em_netlist_and(n, passes.bits[i], carry.bits[below]);
            carry.bits[i] = em_netlist_xor(n, carry.bits[i], passed);
            passes.bits[i] = em_netlist_and(n, passes.bits[i], passes.bits[below]);
        }
    }
    return carry;
}

static number add(em_netlist *n, number a, number b)
{
    number carry = carries(n, &a, &b), sum;
    for (unsigned i = 0; i < BITS; i++)
        sum.bits[i] = em_netlist_xor(n, em_netlist_xor(n, a.bits[i], b.bits[i]),
                                     i ? carry.bits[i - 1] : EM_NODE_ZERO);
    return sum;
}

static em_schedule *make_sum(unsigned width)
{
    em_netlist n = {.inputs = 2 * width};
    number sum = add(&n, input(0, width), input(width, width));
    return em_schedule_make(&n, sum.bits, width);
}

static em_schedule *make_offset(unsigned width)
{
    em_netlist n = {.inputs = BITS + width};
    number sum = add(&n, input(0, BITS), input(BITS, width));
    return em_schedule_make(&n, sum.bits, BITS);
}

static number shift_down(number a, unsigned bits)
{
    for (unsigned i = 0; i < BITS; i++)
        a.bits[i] = a.bits[i + bits < BITS ? i + bits : SIGN];
    return a;
}

static em_schedule *make_shift(unsigned bits)
{
    em_netlist n = {.inputs = 3 * BITS};
    number sum = add(&n, input(BITS, BITS), input(2 * BITS, BITS));
    sum = add(&n, input(0, BITS), shift_down(sum, bits));
    return em_schedule_make(&n, sum.bits, BITS);
}

static em_node is_equal(em_netlist *n, number a, number b)
{
    for (unsigned i = 0; i < BITS; i++)
        a.bits[i] = em_netlist_not(n, em_netlist_xor(n, a.bits[i], b.bits[i]));
    for (unsigned half = BITS / 2; half > 0; half /= 2)
        for (unsigned i = 0; i < half; i++)
            a.bits[i] = em_netlist_and(n, a.bits[i], a.bits[half + i]);
    return a.bits[0];
}

static em_schedule *make_equal(void)
{
    em_netlist n = {.inputs = 2 * BITS};
    em_node same = is_equal(&n, input(0, BITS), input(BITS, BITS));
    return em_schedule_make(&n, &same, 1);
}

/* Unsigned. */
static em_node is_greater(em_netlist *n, number a, number b, unsigned width)
{
    for (unsigned i = 0; i < width; i++)
        b.bits[i] = em_netlist_not(n, b.bits[i]);
    return carries(n, &a, &b).bits[width - 1];
}

static em_schedule *make_mixed(em_circuit_name name, unsigned bits)
{
    em_netlist n = {.inputs = 4 * BITS};
    number a = add(&n, input(0, BITS), input(BITS, BITS));
    number b = add(&n, input(2 * BITS, BITS), input(3 * BITS, BITS));
    number whole = shift_down(a, bits), fraction = {0};
    for (unsigned i = 0; i < bits; i++)
        fraction.bits[i] = a.bits[i];
    whole.bits[SIGN] = em_netlist_not(&n, whole.bits[SIGN]);
    b.bits[SIGN] = em_netlist_not(&n, b.bits[SIGN]);

    em_node below = is_greater(&n, b, whole, BITS), is_whole = is_equal(&n, fraction, (number){0});
    em_node level = em_netlist_and(&n, is_whole, is_equal(&n, whole, b));
    em_node above = em_netlist_not(&n, em_netlist_xor(&n, below, level));
    em_node wanted = name == EM_CIRCUIT_BELOW ? below : name == EM_CIRCUIT_LEVEL ? level : above;
    return em_schedule_make(&n, &wanted, 1);
}

static number lesser(em_netlist *n, number a, number b, unsigned width)
{
    em_node is_a_greater = is_greater(n, a, b, width);
    for (unsigned i = 0; i < width; i++)
        a.bits[i] = choose(n, is_a_greater, a.bits[i], b.bits[i]);
    return a;
}

static number least(em_netlist *n, unsigned first, unsigned count, unsigned width)
{
    if (count == 1)
        return input(first * width, width);
    number a = least(n, first, count / 2, width);
    number b = least(n, first + count / 2, count - count / 2, width);
    return lesser(n, a, b, width);
}

static em_schedule *make_least(unsigned count, unsigned width)
{
    em_netlist n = {.inputs = count * width};
    number result = least(&n, 0, count, width);
    return em_schedule_make(&n, result.bits, width);
}

static em_schedule *make(em_circuit_name name, unsigned bits, unsigned count)
{
    switch (name) {
    case EM_CIRCUIT_SUM:
        return make_sum(bits);
    case EM_CIRCUIT_OFFSET:
        return make_offset(bits);
    case EM_CIRCUIT_SHIFT:
        return make_shift(bits);
    case EM_CIRCUIT_EQUAL:
        return make_equal();
    case EM_CIRCUIT_LEAST:
        return make_least(count, bits);
    default:
        return make_mixed(name, bits);
    }
}

const em_schedule *em_circuit_get(em_circuit_shelf *shelf, em_circuit_name name, unsigned bits,
                                  unsigned count)
{
    em_schedule **kept = &shelf->schedules[name][bits];
    if (!*kept)
        *kept = make(name, bits, count);
    return *kept;
}

void em_circuit_shelf_clear(em_circuit_shelf *shelf)
{
    for (int name = 0; name < EM_CIRCUIT_NAMES; name++)
        for (int bits = 0; bits <= BITS; bits++)
            em_schedule_free(shelf->schedules[name][bits]);
    *shelf = (em_circuit_shelf){0};
}
