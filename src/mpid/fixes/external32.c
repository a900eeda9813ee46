#include "mpid/fixes/external32.h"

#include "job/abort.h"
#include "job/mpich.h"
#include "mpid/fixes/signature.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "conversions reverse the bytes");

typedef MPIR_REAL16_CTYPE binary128;

static MPI_Count in_external_bytes(MPI_Datatype element)
{
    switch (element) {
    case MPI_WCHAR:
        return 2;
    case MPI_LONG:
    case MPI_UNSIGNED_LONG:
        return 4;
    default:
        return em_in_bytes(element);
    }
}

MPI_Count em_external32_size(MPI_Datatype type)
{
    return em_signature_total(type, in_external_bytes);
}

static void reverse(uint8_t *restrict to, const uint8_t *restrict from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        to[i] = from[size - 1 - i];
}

typedef struct {
    bool is_packing;
    uint8_t *to;
    const uint8_t *from, *from_end;
} cursor;

static void pack_one(MPI_Datatype element, uint8_t *to, size_t size, const uint8_t *from)
{
    if (element == MPI_LONG_DOUBLE) {
        long double native;
        memcpy(&native, from, sizeof native);
        binary128 wide = native;
        reverse(to, (const uint8_t *)&wide, sizeof wide);
    } else {
        reverse(to, from, size);
    }
}

static void unpack_one(MPI_Datatype element, uint8_t *to, size_t size, const uint8_t *from,
                       size_t from_size)
{
    if (element == MPI_LONG_DOUBLE) {
        binary128 wide;
        reverse((uint8_t *)&wide, from, sizeof wide);
        /* Static, so that the padding of x86's format is zero and not what the stack held. */
        static _Thread_local long double native;
        native = (long double)wide;
        memcpy(to, &native, sizeof native);
    } else {
        reverse(to, from, from_size);
        if (size > from_size)
            memset(to + from_size, element == MPI_LONG && from[0] >> 7 ? 0xff : 0,
                   size - from_size);
    }
}

static bool convert_run(MPI_Datatype element, MPI_Count count, void *state)
{
    cursor *at = state;
    MPI_Datatype half = em_half_of_complex(element);
    if (half != MPI_DATATYPE_NULL)
        return convert_run(half, 2 * count, state);

    size_t native = em_in_bytes(element), external = in_external_bytes(element);
    size_t from_size = at->is_packing ? native : external;
    size_t to_size = at->is_packing ? external : native;
    for (; count > 0 && at->from < at->from_end; count--) {
        if (at->is_packing)
            pack_one(element, at->to, to_size, at->from);
        else
            unpack_one(element, at->to, to_size, at->from, from_size);
        at->from += from_size;
        at->to += to_size;
    }
    return count == 0;
}

void em_external32_pack(const void *data, MPI_Count count, MPI_Datatype type, void *packed)
{
    MPI_Aint size = count * em_in_bytes(type);
    if (size == 0)
        return;
    uint8_t *native = em_alloc(size);
    MPIR_Typerep_pack(data, count, type, 0, native, size, &size, MPIR_TYPEREP_FLAG_NONE);
    em_signature_walk(type, count, convert_run, &(cursor){true, packed, native, native + size});
    free(native);
}

MPI_Count em_external32_unpack(const void *packed, MPI_Count size, void *data, MPI_Count count,
                               MPI_Datatype type)
{
    MPI_Count left = size;
    MPI_Aint native_size = em_signature_convert(type, &left, in_external_bytes, em_in_bytes);
    if (native_size == 0)
        return 0;
    uint8_t *native = em_alloc(native_size);
    const uint8_t *from = packed;
    em_signature_walk(type, count, convert_run, &(cursor){false, native, from, from + size - left});
    MPI_Aint unpacked;
    MPIR_Typerep_unpack(native, native_size, data, count, type, 0, &unpacked,
                        MPIR_TYPEREP_FLAG_NONE);
    free(native);
    return native_size;
}
