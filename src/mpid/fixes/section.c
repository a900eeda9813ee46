#include "mpid/fixes/section.h"

#include "job/abort.h"
#include "job/mpich.h"
#include "mpid/fixes/signature.h"

em_section em_section_simplified(em_section section)
{
    em_section simple = {.first_cell = section.first_cell, .cell_size = section.cell_size};
    for (int i = 0; i < section.rank; i++) {
        MPI_Aint length = section.dimension[i].length, stride = section.dimension[i].stride;
        int last = simple.rank - 1;
        if (length <= 0)
            return (em_section){.first_cell = section.first_cell};
        if (length == 1)
            continue;
        if (last < 0 && stride == simple.cell_size)
            simple.cell_size *= length;
        else if (last >= 0 &&
                 stride == simple.dimension[last].length * simple.dimension[last].stride)
            simple.dimension[last].length *= length;
        else
            simple.dimension[simple.rank++] = section.dimension[i];
    }
    return simple;
}

MPI_Aint em_section_size(const em_section *section)
{
    MPI_Aint size = section->cell_size;
    for (int i = 0; i < section->rank; i++)
        size *= section->dimension[i].length;
    return size;
}

MPI_Aint em_section_displacement(const em_section *section, MPI_Aint offset)
{
    MPI_Aint displacement = offset % section->cell_size, cell = offset / section->cell_size;
    for (int i = 0; i < section->rank; i++) {
        displacement += cell % section->dimension[i].length * section->dimension[i].stride;
        cell /= section->dimension[i].length;
    }
    return displacement;
}

/* The members of a struct type to be. */
typedef struct {
    MPI_Count count, room;
    MPI_Count *lengths, *displacements;
    MPI_Datatype *types;
} members;

static void *grow(void *array, size_t used, size_t room)
{
    void *larger = em_alloc(room);
    if (array)
        memcpy(larger, array, used);
    free(array);
    return larger;
}

static void add_member(members *list, MPI_Count length, MPI_Datatype type, MPI_Aint displacement)
{
    MPI_Count n = list->count++;
    if (n == list->room) {
        MPI_Count room = list->room = 2 * n + 16;
        list->lengths = grow(list->lengths, n * sizeof n, room * sizeof n);
        list->displacements = grow(list->displacements, n * sizeof n, room * sizeof n);
        list->types = grow(list->types, n * sizeof type, room * sizeof type);
    }
    list->lengths[n] = length;
    list->displacements[n] = displacement;
    list->types[n] = type;
}

static MPI_Datatype finish_struct(members *list)
{
    MPI_Datatype made;
    PMPI_Type_create_struct_c(list->count, list->lengths, list->displacements, list->types, &made);
    PMPI_Type_commit(&made);
    free(list->lengths);
    free(list->displacements);
    free(list->types);
    return made;
}

/* For a `unit` of which each cell holds a whole number. The first `count` of them are some whole
 * planes, then some whole columns, and so on down to part of a cell. */
static MPI_Datatype regular_type(const em_section *section, MPI_Count count, MPI_Datatype unit,
                                 MPI_Aint unit_extent)
{
    MPI_Datatype slabs[EM_SECTION_RANK_MAX] = {0};
    MPI_Count per_cell = section->cell_size / unit_extent;
    MPI_Count cells = count / per_cell, cells_per_slab = 1;
    int top = section->rank - 1;
    for (int i = 0; i < top; i++)
        cells_per_slab *= section->dimension[i].length;

    /* slabs[i] covers dimensions 0 to i whole. */
    for (int i = 0; i < top; i++)
        PMPI_Type_create_hvector_c(section->dimension[i].length, i ? 1 : per_cell,
                                   section->dimension[i].stride, i ? slabs[i - 1] : unit,
                                   &slabs[i]);

    members list = {0};
    MPI_Datatype parts[EM_SECTION_RANK_MAX];
    MPI_Aint displacement = 0;
    for (int i = top; i >= 0; i--) {
        MPI_Count steps = cells / cells_per_slab;
        PMPI_Type_create_hvector_c(steps, i ? 1 : per_cell, section->dimension[i].stride,
                                   i ? slabs[i - 1] : unit, &parts[i]);
        if (steps > 0)
            add_member(&list, 1, parts[i], displacement);
        displacement += steps * section->dimension[i].stride;
        cells %= cells_per_slab;
        cells_per_slab /= i ? section->dimension[i - 1].length : 1;
    }
    if (count % per_cell > 0)
        add_member(&list, count % per_cell, unit, displacement);

    MPI_Datatype made = finish_struct(&list);
    for (int i = 0; i <= top; i++) {
        PMPI_Type_free(&parts[i]);
        if (i < top)
            PMPI_Type_free(&slabs[i]);
    }
    return made;
}

/* Follows a type's elements through its contiguous blocks. */
typedef struct {
    const em_section *section;
    MPIX_Iov *blocks;
    MPI_Count block_count, block;
    MPI_Aint extent, repeat_offset, used_of_block;
    members list;
} placement;

static bool place_run(MPI_Datatype element, MPI_Count count, void *state)
{
    placement *at = state;
    MPI_Aint size = em_in_bytes(element), cell_size = at->section->cell_size;
    while (count > 0) {
        const MPIX_Iov *block = &at->blocks[at->block];
        MPI_Aint offset = at->repeat_offset + (MPI_Aint)block->iov_base + at->used_of_block;
        MPI_Aint room = MPL_MIN(block->iov_len - at->used_of_block, cell_size - offset % cell_size);
        MPI_Count fitting = MPL_MIN(count, room / size);
        if (fitting == 0) {
            /* The element lies across cells, as a complex number does in a section of reals. */
            MPI_Datatype half = em_half_of_complex(element);
            bool has_halves = half != MPI_DATATYPE_NULL;
            place_run(has_halves ? half : MPI_BYTE, has_halves ? 2 : size, state);
            count--;
            continue;
        }
        add_member(&at->list, fitting, element, em_section_displacement(at->section, offset));
        count -= fitting;
        at->used_of_block += fitting * size;
        if (at->used_of_block == block->iov_len) {
            at->used_of_block = 0;
            at->block = (at->block + 1) % at->block_count;
            at->repeat_offset += at->block == 0 ? at->extent : 0;
        }
    }
    return true;
}

static MPI_Datatype irregular_type(const em_section *section, MPI_Count count, MPI_Datatype type,
                                   MPI_Aint extent)
{
    placement at = {.section = section, .extent = extent};
    MPI_Count most, bytes;
    PMPIX_Type_iov_len(type, em_in_bytes(type), &most, &bytes);
    at.blocks = em_alloc(most * sizeof *at.blocks);
    PMPIX_Type_iov(type, 0, at.blocks, most, &at.block_count);
    em_signature_walk(type, count, place_run, &at);
    free(at.blocks);
    return finish_struct(&at.list);
}

static int buffer_error(const char *text)
{
    return MPIR_Err_create_code(MPI_SUCCESS, MPIR_ERR_RECOVERABLE, "mpi_f08", __LINE__,
                                MPI_ERR_BUFFER, "**arg", "**arg %s", text);
}

int MPIR_F08_section_type(em_section section, MPI_Count count, MPI_Datatype *type)
{
    if (count <= 0 || MPIR_Ext_datatype_iscommitted(*type) != MPI_SUCCESS || !em_in_bytes(*type))
        return MPI_SUCCESS;
    section = em_section_simplified(section);

    MPI_Aint lower_bound, extent, start, span;
    PMPI_Type_get_extent(*type, &lower_bound, &extent);
    PMPI_Type_get_true_extent(*type, &start, &span);
    MPI_Aint last = (count - 1) * extent;
    if (start + MPL_MIN(last, 0) < 0 || start + span + MPL_MAX(last, 0) > em_section_size(&section))
        return buffer_error("(the count and the datatype reach outside the array section)");
    if (section.rank == 0)
        return MPI_SUCCESS;

    MPI_Datatype basic;
    int is_contiguous;
    MPIR_Datatype_get_basic_type(*type, basic);
    MPIR_Datatype_is_contig(*type, &is_contiguous);
    MPI_Aint basic_size = HANDLE_IS_BUILTIN(basic) ? em_in_bytes(basic) : 0;
    if (is_contiguous && start == 0 && basic_size > 0 && section.cell_size % basic_size == 0)
        *type = regular_type(&section, count * (span / basic_size), basic, basic_size);
    else if (start + span <= extent && section.cell_size % extent == 0)
        *type = regular_type(&section, count, *type, extent);
    else
        *type = irregular_type(&section, count, *type, extent);
    return MPI_SUCCESS;
}

int MPIR_F08_section_refused(void)
{
    return buffer_error("(MPI keeps this memory, so give a contiguous array, not a section)");
}
