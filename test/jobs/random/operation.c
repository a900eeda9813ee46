#include "operation.h"

#include <pthread.h>
#include <stdint.h>
#include <string.h>

enum { INTEGER = SIGNED | UNSIGNED };

static const struct operation built_in[] = {
    {"MPI_SUM", MPI_SUM, INTEGER | REAL | COMPLEX},
    {"MPI_SUM", MPI_SUM, REAL},
    {"MPI_PROD", MPI_PROD, INTEGER | REAL},
    {"MPI_MAX", MPI_MAX, INTEGER | REAL},
    {"MPI_MIN", MPI_MIN, INTEGER | REAL},
    {"MPI_LAND", MPI_LAND, INTEGER | LOGICAL},
    {"MPI_LOR", MPI_LOR, INTEGER | LOGICAL},
    {"MPI_LXOR", MPI_LXOR, INTEGER | LOGICAL},
    {"MPI_BAND", MPI_BAND, INTEGER | BYTE},
    {"MPI_BOR", MPI_BOR, INTEGER | BYTE},
    {"MPI_BXOR", MPI_BXOR, INTEGER | BYTE},
    {"MPI_MAXLOC", MPI_MAXLOC, PAIR},
    {"MPI_MINLOC", MPI_MINLOC, PAIR},
};

/* Both work byte by byte, so they suit any unit. */
static const struct operation commutative = {"a commutative operation", MPI_OP_NULL, ANY_FAMILY};
static const struct operation ordered = {"a non-commutative operation", MPI_OP_NULL, ANY_FAMILY};

const struct operation *roll_built_in(struct dice *dice)
{
    return &PICK(dice, built_in);
}

const struct operation *roll_user_defined(struct dice *dice)
{
    return one_in(dice, 2) ? &commutative : &ordered;
}

/* In `ordered`, a byte is the map x -> ax + b modulo 16, with a odd, and one bit to add. */
static void combine_bytes(const struct operation *operation, const unsigned char *left,
                          unsigned char *right, long bytes)
{
    for (long i = 0; i < bytes; i++) {
        unsigned l = left[i], r = right[i], left_a = l >> 4 | 1, right_a = r >> 4 | 1;
        if (operation == &commutative)
            right[i] = l + r;
        else
            right[i] = (left_a * right_a & 14) << 4 | ((l ^ r) & 16) | ((left_a * r + l) & 15);
    }
}

/* MPI gives a user's function only the type's handle, so the layouts in use are listed here. */
enum { MOST_IN_USE = 8 * MOST_THREADS };
static const struct layout *in_use[MOST_IN_USE];
static pthread_mutex_t in_use_lock = PTHREAD_MUTEX_INITIALIZER;

static void replace_in_use(const struct layout *old, const struct layout *new)
{
    pthread_mutex_lock(&in_use_lock);
    int i = 0;
    while (in_use[i] != old)
        i++;
    in_use[i] = new;
    pthread_mutex_unlock(&in_use_lock);
}

static void apply(const struct operation *operation, const unsigned char *left,
                  unsigned char *right, int count, MPI_Datatype type)
{
    struct layout layout = {.type = MPI_DATATYPE_NULL};
    struct run pair[2];
    pthread_mutex_lock(&in_use_lock);
    for (int i = 0; i < MOST_IN_USE; i++)
        if (in_use[i] && in_use[i]->type == type)
            layout = *in_use[i];
    /* A predefined type's layout may be another thread's, which is free to forget it. */
    if (layout.run_count && layout.run_count <= COUNT(pair))
        layout.runs = memcpy(pair, layout.runs, layout.run_count * sizeof *pair);
    pthread_mutex_unlock(&in_use_lock);
    if (layout.type != type)
        fail("a user's function got a datatype that the call did not have");
    for (long i = 0; i < count; i++)
        for (long r = 0; r < layout.run_count; r++) {
            MPI_Aint at = i * layout.extent + layout.runs[r].offset;
            combine_bytes(operation, left + at, right + at, layout.runs[r].length);
        }
}

static void apply_commutative(void *left, void *right, int *count, MPI_Datatype *type)
{
    apply(&commutative, left, right, *count, *type);
}

static void apply_ordered(void *left, void *right, int *count, MPI_Datatype *type)
{
    apply(&ordered, left, right, *count, *type);
}

MPI_Op operation_create(const struct operation *operation, const struct layout *layout)
{
    MPI_Op op;
    replace_in_use(NULL, layout);
    MPI_Op_create(operation == &ordered ? apply_ordered : apply_commutative, operation != &ordered,
                  &op);
    return op;
}

void operation_forget(const struct layout *layout)
{
    replace_in_use(layout, NULL);
}

/* Every value is a small whole number, so the model computes in `long`. */
#define EACH_C_TYPE(field, ACCESS)                                                                 \
    if ((field)->type == MPI_FLOAT)                                                                \
        ACCESS(float)                                                                              \
    else if ((field)->type == MPI_DOUBLE)                                                          \
        ACCESS(double)                                                                             \
    else if ((field)->size == 1)                                                                   \
        ACCESS(int8_t)                                                                             \
    else if ((field)->size == 2)                                                                   \
        ACCESS(int16_t)                                                                            \
    else if ((field)->size == 4)                                                                   \
        ACCESS(int32_t)                                                                            \
    else                                                                                           \
        ACCESS(int64_t)

static long load(const struct field *field, const unsigned char *from)
{
#define LOAD(c)                                                                                    \
    {                                                                                              \
        c value;                                                                                   \
        memcpy(&value, from, sizeof value);                                                        \
        return (long)value;                                                                        \
    }
    EACH_C_TYPE(field, LOAD)
}

static void store(const struct field *field, unsigned char *to, long value)
{
#define STORE(c)                                                                                   \
    {                                                                                              \
        memcpy(to, &(c){(c)value}, sizeof(c));                                                     \
    }
    EACH_C_TYPE(field, STORE)
}

static long small_value(MPI_Op op, enum family family, unsigned byte)
{
    long sign = family != UNSIGNED && byte & 128 ? -1 : 1;
    if (op == MPI_LAND || op == MPI_LOR || op == MPI_LXOR)
        return (byte % 4 == 0) != (op == MPI_LAND);
    if (op == MPI_PROD)
        return sign * (1 + (byte % 4 == 0));
    if (op == MPI_BAND || op == MPI_BOR || op == MPI_BXOR)
        return (int8_t)byte;
    return sign * (long)(byte % (family == PAIR ? 4 : 8));
}

unsigned char *operand(const struct operation *operation, const struct unit *unit, struct dice dice,
                       long units)
{
    unsigned char *data = content(dice, units * unit_size(unit)), *at = data;
    int fields = unit_fields(unit);
    for (long i = 0; i < units && operation->op != MPI_OP_NULL; i++)
        for (const struct field *field = unit->fields; field < unit->fields + fields; field++) {
            store(field, at, small_value(operation->op, unit->family, *at));
            at += field->size;
        }
    return data;
}

static long combine_values(MPI_Op op, long left, long right)
{
    return op == MPI_SUM                       ? left + right
           : op == MPI_PROD                    ? left * right
           : op == MPI_MAX || op == MPI_MAXLOC ? (left > right ? left : right)
           : op == MPI_MIN || op == MPI_MINLOC ? (left < right ? left : right)
           : op == MPI_LAND || op == MPI_BAND  ? left & right
           : op == MPI_LOR || op == MPI_BOR    ? left | right
                                               : left ^ right;
}

static void combine_pair(MPI_Op op, const struct unit *unit, const unsigned char *left,
                         unsigned char *right)
{
    const struct field *value = &unit->fields[0], *place = &unit->fields[1];
    long l = load(value, left), r = load(value, right);
    if (l == r ? load(place, left + value->size) < load(place, right + value->size)
               : combine_values(op, l, r) == l)
        memcpy(right, left, unit_size(unit));
}

void combine(const struct operation *operation, const struct unit *unit, const unsigned char *left,
             unsigned char *right, long units)
{
    const struct field *field = unit->fields;
    long size = unit_size(unit), bytes = units * size;
    if (operation->op == MPI_OP_NULL)
        combine_bytes(operation, left, right, bytes);
    else if (unit->family == PAIR)
        for (long at = 0; at < bytes; at += size)
            combine_pair(operation->op, unit, left + at, right + at);
    else
        for (long at = 0; at < bytes; at += field->size)
            store(field, right + at,
                  combine_values(operation->op, load(field, left + at), load(field, right + at)));
}
