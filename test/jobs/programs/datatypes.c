/* Conversions, counts, and calls that fill a caller's buffer, on two ranks. An argument picks one
 * case. */
#include "cases.h"

#include <stddef.h>
#include <wchar.h>

#define SELF MPI_COMM_SELF
#define GUARD 0x5a

static int rank;

static MPI_Datatype committed(MPI_Datatype *type)
{
    MPI_Type_commit(type);
    return *type;
}

static bool packs_to(const void *data, int count, MPI_Datatype type, const char *expected)
{
    uint8_t packed[128], again[128], unpacked[256] = {0};
    char text[257] = "";
    MPI_Aint size, end = 0, unpacked_end = 0, again_end = 0;
    MPI_Pack_external_size("external32", count, type, &size);
    MPI_Pack_external("external32", data, count, type, packed, sizeof packed, &end);
    for (MPI_Aint i = 0; i < end; i++)
        sprintf(text + 2 * i, "%02x", packed[i]);
    MPI_Unpack_external("external32", packed, end, &unpacked_end, unpacked, count, type);
    MPI_Pack_external("external32", unpacked, count, type, again, sizeof again, &again_end);
    return !strcmp(text, expected) && size == end && unpacked_end == end &&
           !memcmp(again, packed, end);
}

#define QUAD_2_5 "40004000000000000000000000000000"
#define QUAD_MINUS_1 "bfff0000000000000000000000000000"

static void external32_of_complex_numbers(void)
{
    MPI_Datatype singles[] = {MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX,
                              MPI_COMPLEX8};
    MPI_Datatype doubles[] = {MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX,
                              MPI_COMPLEX16};
    float single[] = {1, -2};
    double twice[] = {1, -2};
    for (int i = 0; i < 4; i++) {
        EXPECT(packs_to(single, 1, singles[i], "3f800000c0000000"));
        EXPECT(packs_to(twice, 1, doubles[i], "3ff0000000000000c000000000000000"));
    }
}

static void external32_of_wide_reals(void)
{
    long double wide[] = {2.5L, -1};
    uint64_t quads[] = {0, 0x4000400000000000, 0, 0xbfff000000000000};
    EXPECT(packs_to(wide, 2, MPI_LONG_DOUBLE, QUAD_2_5 QUAD_MINUS_1));
    EXPECT(packs_to(wide, 1, MPI_C_LONG_DOUBLE_COMPLEX, QUAD_2_5 QUAD_MINUS_1));
    EXPECT(packs_to(quads, 1, MPI_REAL16, QUAD_2_5));
    EXPECT(packs_to(quads, 1, MPI_COMPLEX32, QUAD_2_5 QUAD_MINUS_1));
    MPI_Datatype type;
    MPI_Type_create_f90_real(18, MPI_UNDEFINED, &type);
    EXPECT(packs_to(wide, 1, type, QUAD_2_5));
}

static void external32_of_integers(void)
{
    long longs[] = {-7, 9}, back;
    unsigned long unsigned_back;
    EXPECT(packs_to(longs, 2, MPI_LONG, "fffffff900000009"));
    EXPECT(packs_to(longs, 1, MPI_AINT, "fffffffffffffff9"));
    EXPECT(packs_to(longs, 1, MPI_INTEGER16, "0000000000000009fffffffffffffff9"));
    EXPECT(packs_to(L"a\x20ac", 2, MPI_WCHAR, "006120ac"));
    EXPECT(packs_to(&(bool){true}, 1, MPI_C_BOOL, "01"));
    MPI_Unpack_external("external32", "\xff\xff\xff\xf9", 4, &(MPI_Aint){0}, &back, 1, MPI_LONG);
    MPI_Unpack_external("external32", "\xff\xff\xff\xf9", 4, &(MPI_Aint){0}, &unsigned_back, 1,
                        MPI_UNSIGNED_LONG);
    EXPECT(back == -7 && unsigned_back == 0xfffffff9);
}

typedef struct {
    char letter;
    long numbers[2];
    short small;
} record;

/* Four elements in 19 bytes. */
static MPI_Datatype record_type(void)
{
    MPI_Aint offsets[] = {0, offsetof(record, numbers), 0, offsetof(record, small)};
    MPI_Datatype members[] = {MPI_CHAR, MPI_LONG, MPI_DOUBLE, MPI_SHORT}, type;
    MPI_Type_create_struct(4, (int[]){1, 2, 0, 1}, offsets, members, &type);
    return committed(&type);
}

static void external32_of_structs(void)
{
    record records[] = {{'a', {1, -2}, 3}, {0}, {'b', {4, 5}, -6}};
    MPI_Datatype one = record_type(), apart;
    MPI_Type_vector(2, 1, 2, one, &apart);
    const char *expected = "6100000001fffffffe0003620000000400000005fffa";
    EXPECT(packs_to(records, 1, committed(&apart), expected));
    MPI_Type_free(&apart);
    MPI_Type_free(&one);

    struct {
        double value;
        int index;
    } pairs[] = {{2.5, 1}, {1, 2}};
    EXPECT(packs_to(pairs, 2, MPI_DOUBLE_INT, "4004000000000000000000013ff000000000000000000002"));
    EXPECT(packs_to((int[]){1, 2}, 1, MPI_2INT, "0000000100000002"));
}

static void packed_buffer_too_small(void)
{
    int numbers[4] = {1, 2, 3, 4}, position = 8;
    uint8_t packed[32];
    MPI_Aint place = 8;
    memset(packed, GUARD, sizeof packed);
    int error = MPI_Pack(numbers, 3, MPI_INT, packed, 16, &position, SELF);
    EXPECT(packed[16] == GUARD && class_of(error) == MPI_ERR_TRUNCATE && position == 8);
    error = MPI_Pack_external("external32", numbers, 3, MPI_INT, packed, 16, &place);
    EXPECT(packed[16] == GUARD && class_of(error) == MPI_ERR_TRUNCATE);
    EXPECT(MPI_Unpack(packed, 16, &position, numbers, 3, MPI_INT, SELF) != MPI_SUCCESS);
    EXPECT(MPI_Unpack_external("external32", packed, 16, &place, numbers, 3, MPI_INT));
    EXPECT(MPI_Pack(numbers, 2, MPI_INT, packed, 16, &position, SELF) == MPI_SUCCESS);
}

static MPI_Count elements_in(MPI_Count bytes, MPI_Datatype type)
{
    MPI_Status status = {0};
    MPI_Count elements;
    MPI_Status_set_elements_c(&status, MPI_BYTE, bytes);
    MPI_Get_elements_c(&status, type, &elements);
    return elements;
}

static void elements_of_partial_messages(void)
{
    MPI_Datatype one = record_type(), inner[3], outer;
    MPI_Type_vector(2, 3, 4, one, &inner[0]);
    MPI_Type_create_subarray(2, (int[]){4, 4}, (int[]){2, 3}, (int[]){0, 1}, MPI_ORDER_C, one,
                             &inner[1]);
    MPI_Type_create_darray(2, 1, 1, (int[]){12}, (int[]){MPI_DISTRIBUTE_CYCLIC}, (int[]){2},
                           (int[]){2}, MPI_ORDER_C, one, &inner[2]);
    for (int i = 0; i < 3; i++) {
        MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, 4096},
                               (MPI_Datatype[]){inner[i], MPI_DOUBLE_INT}, &outer);
        MPI_Type_commit(&outer);
        EXPECT(elements_in(6 * 19 + 8, outer) == 25);
        EXPECT(elements_in(6 * 19 + 12 + 19 + 9, outer) == 26 + 4 + 2);
        EXPECT(elements_in(19 + 5, outer) == MPI_UNDEFINED);
        MPI_Type_free(&outer);
        MPI_Type_free(&inner[i]);
    }
    EXPECT(elements_in(12, MPI_2INT) == 3 && elements_in(2, MPI_SHORT_INT) == 1);
    MPI_Type_free(&one);
}

static void set_elements(void)
{
    MPI_Datatype five, one = record_type();
    MPI_Status status = {0};
    int count;
    MPI_Count large;
    MPI_Type_contiguous(5, MPI_DOUBLE, &five);
    MPI_Status_set_elements(&status, committed(&five), 10);
    MPI_Get_count(&status, five, &count);
    EXPECT(count == 2);
    MPI_Status_set_elements_x(&status, one, 6);
    MPI_Get_count(&status, MPI_BYTE, &count);
    EXPECT(count == 19 + 9);
    MPI_Get_count(&status, one, &count);
    EXPECT(count == MPI_UNDEFINED);
    MPI_Status_set_elements_c(&status, one, 4LL << 33);
    MPI_Get_count_c(&status, one, &large);
    EXPECT(large == 1LL << 33);
    MPI_Get_elements_x(&status, one, &large);
    MPI_Get_elements(&status, one, &count);
    EXPECT(large == 4LL << 33 && count == MPI_UNDEFINED);
    MPI_Type_free(&five);
    MPI_Type_free(&one);
}

#ifndef STOCK
static void statuses_of_mpi_f08(void)
{
    MPI_Status status = {.MPI_SOURCE = 3, .MPI_TAG = 4}, back;
    MPI_F08_status first, second;
    MPI_Fint array[MPI_F_STATUS_SIZE];
    int count;
    MPI_Status_set_elements(&status, MPI_INT, 5);
    MPI_Status_c2f08(&status, &first);
    MPI_Status_f082f(&first, array);
    MPI_Status_f2f08(array, &second);
    MPI_Status_f082c(&second, &back);
    MPI_Get_count(&back, MPI_INT, &count);
    EXPECT(first.MPI_SOURCE == 3 && array[MPI_F_TAG] == 4 && back.MPI_TAG == 4 && count == 5);
}
#endif

static void extent_of_fortran_types(void)
{
    MPI_Datatype members[] = {MPI_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_2INTEGER, MPI_2REAL}, type;
    MPI_Aint sizes[] = {8, 16, 8, 8}, lower_bound, extent;
    for (int i = 0; i < 4; i++) {
        MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, sizes[i]},
                               (MPI_Datatype[]){members[i], MPI_CHARACTER}, &type);
        MPI_Type_get_extent(type, &lower_bound, &extent);
        EXPECT(extent == sizes[i] * 3 / 2);
        MPI_Type_free(&type);
    }
}

static void logic_on_reals(void)
{
    double in = 1, out = 1;
    EXPECT(class_of(MPI_Reduce_local(&in, &out, 1, MPI_DOUBLE, MPI_LAND)) == MPI_ERR_OP);
    EXPECT(class_of(MPI_Reduce_local(&in, &out, 1, MPI_DOUBLE, MPI_LOR)) == MPI_ERR_OP);
}

static void atomics_by_precision(void)
{
    MPI_Datatype type;
    MPI_Win window;
    int cell = 5, old = 0;
    MPI_Type_create_f90_integer(9, &type);
    MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, SELF, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, window);
    EXPECT(MPI_Fetch_and_op(&(int){2}, &old, type, 0, 0, MPI_SUM, window) == MPI_SUCCESS);
    MPI_Win_flush(0, window);
    MPI_Compare_and_swap(&(int){9}, &(int){7}, &old, type, 0, 0, window);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    EXPECT(old == 7 && cell == 9);
}

static void describe(int code)
{
    char text[MPI_MAX_ERROR_STRING + 200], beyond[200];
    int length;
    memset(text, 'x', sizeof text);
    text[MPI_MAX_ERROR_STRING + 40] = text[sizeof text - 1] = 0;
    memcpy(beyond, text + MPI_MAX_ERROR_STRING, sizeof beyond);
    MPI_Error_string(code, text, &length);
    EXPECT(memcmp(beyond, text + MPI_MAX_ERROR_STRING, sizeof beyond) == 0);
    EXPECT(length > 0 && length < MPI_MAX_ERROR_STRING && strlen(text) == (size_t)length);
}

static void long_error_strings(void)
{
    int sent[8] = {0}, gathered[16];
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    describe(MPI_Gather(sent, rank ? 8 : 2, MPI_INT, gathered, 2, MPI_INT, 0, MPI_COMM_WORLD));

    static MPI_Comm many[1 << 17];
    int made = 0, error;
    while ((error = MPI_Comm_dup(SELF, &many[made])) == MPI_SUCCESS)
        made++;
    describe(error);
    describe(MPI_Cart_create(SELF, 1, (int[]){1}, (int[]){0}, 0, &many[made]));
    describe(MPI_Comm_split_type(SELF, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &many[made]));
    while (made > 0)
        MPI_Comm_free(&many[--made]);

    char name[600] = "";
    MPI_File file;
    for (size_t length = 0; length < sizeof name - 1; length++) {
        name[length] = length % 30 == 29 ? '/' : 'd';
        describe(MPI_File_open(SELF, name, MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
    }
}

static void string_of_a_removed_code(void)
{
    int code;
    MPI_Add_error_code(MPI_ERR_OTHER, &code);
    MPI_Remove_error_code(code);
    describe(code);
}

static void short_topology_arrays(void)
{
    MPI_Comm comm;
    int found[3][3] = {{-1, -1, -1}, {-1, -1, -1}, {-1, -1, -1}};
    MPI_Graph_create(SELF, 1, (int[]){3}, (int[]){0, 0, 0}, 0, &comm);
    MPI_Graph_neighbors(comm, 0, 2, found[0]);
    EXPECT(found[0][1] == 0 && found[0][2] == -1);
    MPI_Comm_free(&comm);
    MPI_Cart_create(SELF, 3, (int[]){1, 1, 1}, (int[]){0, 0, 0}, 0, &comm);
    MPI_Cart_get(comm, 2, found[0], found[1], found[2]);
    EXPECT(found[0][2] == -1 && found[1][2] == -1 && found[2][2] == -1);
    MPI_Comm_free(&comm);
    MPI_Dist_graph_create_adjacent(SELF, 1, (int[]){0}, (int[]){5}, 1, (int[]){0}, (int[]){5},
                                   MPI_INFO_NULL, 0, &comm);
    MPI_Dist_graph_neighbors(comm, 3, found[0], found[1], 3, found[2], found[2]);
    EXPECT(found[1][0] == 5 && found[0][2] == -1 && found[1][2] == -1);
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_set_errhandler(SELF, MPI_ERRORS_RETURN);
    RUN_CASE(external32_of_complex_numbers);
    RUN_CASE(external32_of_wide_reals);
    RUN_CASE(external32_of_integers);
    RUN_CASE(external32_of_structs);
    RUN_CASE(packed_buffer_too_small);
    RUN_CASE(elements_of_partial_messages);
    RUN_CASE(set_elements);
#ifndef STOCK
    RUN_CASE(statuses_of_mpi_f08); /* stock MPICH cannot link this */
#endif
    RUN_CASE(extent_of_fortran_types);
    RUN_CASE(logic_on_reals);
    RUN_CASE(atomics_by_precision);
    RUN_CASE(long_error_strings);
    RUN_CASE(string_of_a_removed_code);
    RUN_CASE(short_topology_arrays);
    MPI_Finalize();
    if (rank == 0)
        puts("done");
    return 0;
}
