/* Calls a datatype's constructors again, on bytes of the sizes that external32 gives. */
#include "mpid/fixes/external32.h"

#include "job/abort.h"
#include "job/mpich.h"

/* A constructor's arguments. `numbers` has them in the order of its large-count form. */
typedef struct {
    int combiner;
    const int *integers;
    MPI_Count *numbers;
    MPI_Datatype *types;
    MPI_Count type_count;
    bool is_large;
} recipe;

static bool is_bound(MPI_Datatype type)
{
    return type == MPI_LB || type == MPI_UB;
}

static recipe read_recipe(MPIR_Datatype_contents *contents)
{
    int *integers;
    MPI_Aint *addresses, *counts;
    MPI_Datatype *types;
    MPIR_Datatype_access_contents(contents, &integers, &addresses, &counts, &types);
    MPI_Aint most = 1 + contents->nr_ints + contents->nr_aints + contents->nr_counts;
    recipe found = {
        .combiner = contents->combiner,
        .integers = integers,
        .numbers = em_alloc(most * sizeof(MPI_Count)),
        .types = em_alloc((1 + contents->nr_types) * sizeof(MPI_Datatype)),
        .type_count = contents->nr_types,
        .is_large = contents->nr_counts > 0,
    };
    MPI_Count *next = found.numbers;
    for (MPI_Aint i = 0; i < contents->nr_counts; i++)
        *next++ = counts[i];
    for (MPI_Aint i = 0; i < contents->nr_ints; i++)
        *next++ = integers[i];
    for (MPI_Aint i = 0; i < contents->nr_aints; i++)
        *next++ = addresses[i];
    for (MPI_Aint i = 0; i < contents->nr_types; i++)
        found.types[i] = is_bound(types[i]) ? types[i] : em_external32_layout(types[i]);
    return found;
}

static void make_subarray(const recipe *from, MPI_Datatype *made)
{
    int rank = from->integers[0];
    const MPI_Count *sizes = from->numbers + (from->is_large ? 0 : 1);
    int order = from->integers[from->is_large ? 1 : 1 + 3 * rank];
    PMPI_Type_create_subarray_c(rank, sizes, sizes + rank, sizes + 2 * rank, order, from->types[0],
                                made);
}

static void make_darray(const recipe *from, MPI_Datatype *made)
{
    int rank = from->integers[2];
    const MPI_Count *sizes = from->numbers + (from->is_large ? 0 : 3);
    const int *rest = from->integers + (from->is_large ? 3 : 3 + rank);
    PMPI_Type_create_darray_c(from->integers[0], from->integers[1], rank, sizes, rest, rest + rank,
                              rest + 2 * rank, rest[3 * rank], from->types[0], made);
}

static void make(const recipe *from, MPI_Datatype *made)
{
    const MPI_Count *n = from->numbers;
    switch (from->combiner) {
    case MPI_COMBINER_CONTIGUOUS:
        PMPI_Type_contiguous_c(n[0], from->types[0], made);
        break;
    case MPI_COMBINER_VECTOR:
        PMPI_Type_vector_c(n[0], n[1], n[2], from->types[0], made);
        break;
    case MPI_COMBINER_HVECTOR:
        PMPI_Type_create_hvector_c(n[0], n[1], n[2], from->types[0], made);
        break;
    case MPI_COMBINER_INDEXED:
        PMPI_Type_indexed_c(n[0], n + 1, n + 1 + n[0], from->types[0], made);
        break;
    case MPI_COMBINER_HINDEXED:
        PMPI_Type_create_hindexed_c(n[0], n + 1, n + 1 + n[0], from->types[0], made);
        break;
    case MPI_COMBINER_INDEXED_BLOCK:
        PMPI_Type_create_indexed_block_c(n[0], n[1], n + 2, from->types[0], made);
        break;
    case MPI_COMBINER_HINDEXED_BLOCK:
        PMPI_Type_create_hindexed_block_c(n[0], n[1], n + 2, from->types[0], made);
        break;
    case MPI_COMBINER_STRUCT:
        PMPI_Type_create_struct_c(n[0], n + 1, n + 1 + n[0], from->types, made);
        break;
    case MPI_COMBINER_RESIZED:
        PMPI_Type_create_resized_c(from->types[0], n[0], n[1], made);
        break;
    case MPI_COMBINER_SUBARRAY:
        make_subarray(from, made);
        break;
    case MPI_COMBINER_DARRAY:
        make_darray(from, made);
        break;
    default:
        PMPI_Type_dup(from->types[0], made);
    }
}

MPI_Datatype em_external32_layout(MPI_Datatype type)
{
    MPIR_Datatype *given;
    MPIR_Datatype_get_ptr(type, given);
    MPI_Datatype made;
    if (MPIR_DATATYPE_IS_PREDEFINED(type) || given->contents->nr_types == 0) {
        PMPI_Type_contiguous_c(em_external32_size(type), MPI_BYTE, &made);
    } else {
        recipe from = read_recipe(given->contents);
        make(&from, &made);
        for (MPI_Count i = 0; i < from.type_count; i++)
            if (!is_bound(from.types[i]))
                PMPI_Type_free(&from.types[i]);
        free(from.types);
        free(from.numbers);
    }
    PMPI_Type_commit(&made);
    return made;
}
