#include "mpid/fixes/walk.h"

#include "job/abort.h"

/* Twice the largest basic element. */
#define CARRY_BYTES 64

struct em_walk {
    MPIR_Segment *segment;
    MPI_Datatype type;
    MPI_Aint offset, size;
    /* Bytes that are packed and not yet handed out, or handed in and not yet unpacked. */
    size_t carried;
    uint8_t carry[CARRY_BYTES];
};

em_walk *em_walk_begin(const void *buffer, MPI_Aint count, MPI_Datatype type)
{
    em_walk *walk = em_alloc(sizeof *walk);
    *walk = (em_walk){.segment = MPIR_Segment_alloc(buffer, count, type), .type = type};
    if (!walk->segment)
        em_out_of_memory();
    MPIDI_Datatype_check_size(type, count, walk->size);
    MPIR_Datatype_add_ref_if_not_builtin(type);
    return walk;
}

void em_walk_end(em_walk *walk)
{
    MPIR_Segment_free(walk->segment);
    MPIR_Datatype_release_if_not_builtin(walk->type);
    MPL_direct_free(walk);
}

static size_t pack_elements(em_walk *walk, uint8_t *packed, size_t room)
{
    MPI_Aint first = walk->offset;
    walk->offset = MPL_MIN(first + (MPI_Aint)room, walk->size);
    MPIR_Segment_pack(walk->segment, first, &walk->offset, packed);
    return (size_t)(walk->offset - first);
}

static size_t take_carried(em_walk *walk, uint8_t *packed, size_t room)
{
    size_t taken = MPL_MIN(room, walk->carried);
    memcpy(packed, walk->carry, taken);
    walk->carried -= taken;
    memmove(walk->carry, walk->carry + taken, walk->carried);
    return taken;
}

void em_walk_pack(em_walk *walk, void *packed, size_t size)
{
    uint8_t *bytes = packed;
    size_t done = walk->carried ? take_carried(walk, bytes, size) : 0;
    if (done < size)
        done += pack_elements(walk, bytes + done, size - done);
    if (done < size) {
        walk->carried = pack_elements(walk, walk->carry, CARRY_BYTES);
        take_carried(walk, bytes + done, size - done);
    }
}

static size_t unpack_elements(em_walk *walk, const uint8_t *packed, size_t size)
{
    MPI_Aint first = walk->offset;
    walk->offset += (MPI_Aint)size;
    if (size > 0)
        MPIR_Segment_unpack(walk->segment, first, &walk->offset, packed);
    return (size_t)(walk->offset - first);
}

void em_walk_unpack(em_walk *walk, const void *packed, size_t size)
{
    const uint8_t *bytes = packed;
    if (walk->carried > 0) {
        size_t added = MPL_MIN(size, CARRY_BYTES - walk->carried);
        memcpy(walk->carry + walk->carried, bytes, added);
        size_t used = unpack_elements(walk, walk->carry, walk->carried + added);
        if (used == 0) {
            walk->carried += added;
            return;
        }
        bytes += used - walk->carried;
        size -= used - walk->carried;
    }
    size_t used = unpack_elements(walk, bytes, size);
    walk->carried = MPL_MIN(size - used, CARRY_BYTES);
    memcpy(walk->carry, bytes + used, walk->carried);
}

size_t em_walk_leftover(const em_walk *walk)
{
    return walk->carried;
}
