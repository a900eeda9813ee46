! The checks that fortran_interfaces.f90 makes through each interface. HANDLE(kind) declares a handle.
    integer, parameter :: i16 = selected_int_kind(38), r10 = selected_real_kind(18)
    integer(i16), parameter :: big = 2_i16**100
    real(16), parameter :: small = 2.0_16**(-100)
    integer(1) :: i1(n)
    integer(2) :: i2(n)
    integer(8) :: i8(n)
    integer(i16) :: wide(n)
    real(r10) :: extended(n)
    real(16) :: quad(n)
    complex(r10) :: extended_complex(n)
    complex(16) :: quad_complex(n)
    logical :: truth(n), found
    real(8) :: pair(2)
    integer :: e, length, sets, i
    character(len=MPI_MAX_PSET_NAME_LEN) :: name
    HANDLE(MPI_Datatype) :: t
    HANDLE(MPI_Session) :: session
    HANDLE(MPI_Errhandler) :: handler
    HANDLE(MPI_File) :: file
    HANDLE(MPI_Info) :: info

#define REDUCE(x, type, op) call MPI_Allreduce(MPI_IN_PLACE, x, n, type, op, MPI_COMM_WORLD, e)
    if (wants("complex32")) then
        quad_complex = cmplx(1 + small, me, 16)
        REDUCE(quad_complex, MPI_COMPLEX32, MPI_SUM)
        call expect(all(quad_complex == cmplx(3 + 3*small, 3, 16)), "sum of complex*32")
        quad_complex = (0, 2)
        REDUCE(quad_complex, MPI_COMPLEX32, MPI_PROD)
        call expect(all(quad_complex == (0, -8)), "product of complex*32")
    end if

    if (wants("integer16")) then
        wide = big + me
        REDUCE(wide, MPI_INTEGER16, MPI_SUM)
        call expect(all(wide == 3*big + 3), "sum of integer*16")
        wide = -big*me
        call MPI_Type_match_size(MPI_TYPECLASS_INTEGER, 16, t, e)
        REDUCE(wide, t, MPI_MIN)
        call expect(all(wide == -2*big), "minimum of integer*16")
        wide = big*2**me
        call MPI_Type_create_f90_integer(30, t, e)
        REDUCE(wide, t, MPI_BOR)
        call expect(all(wide == 7*big), "bits of integer*16")
    end if

#ifndef STOCK
    ! These are the bits of 1, and then of 3.
    i2 = int(z"3c00", 2)
    REDUCE(i2, MPIX_C_FLOAT16, MPI_SUM)
    call expect(all(i2 == int(z"4200", 2)), "sum of float16")
    i2 = int(z"3f80", 2)
    REDUCE(i2, MPIX_BFLOAT16, MPI_SUM)
    call expect(all(i2 == int(z"4040", 2)), "sum of bfloat16")
#endif

    if (wants("by_precision")) then
        quad = 1 + me*small
        call MPI_Type_create_f90_real(30, MPI_UNDEFINED, t, e)
        REDUCE(quad, t, MPI_MAX)
        call expect(all(quad == 1 + 2*small), "30 digits")
        extended = 1 + epsilon(extended)*2*me
        call MPI_Type_create_f90_real(18, MPI_UNDEFINED, t, e)
        REDUCE(extended, t, MPI_MAX)
        call expect(all(extended == 1 + 4*epsilon(extended)), "18 digits")
        extended_complex = cmplx(me, -me, r10)
        call MPI_Type_create_f90_complex(MPI_UNDEFINED, 400, t, e)
        REDUCE(extended_complex, t, MPI_SUM)
        call expect(all(extended_complex == (3, -3)), "a range of 400")
        do i = 1, 100
            call MPI_Type_create_f90_real(6, i, t, e)
            call MPI_Type_size(t, length, e)
            call expect(length == merge(4, 8, i <= 37), "many types")
        end do
    end if

    if (wants("other_kinds")) then
        i1 = int(me - 1, 1)
        i2 = int(1000*me, 2)
        i8 = 2_8**40*me
        quad = 1 + small
        truth = [(mod(i, 3) > me, i=1, n)]
        pair = [real(8) :: mod(me, 2), me]
        REDUCE(i1, MPI_INTEGER1, MPI_MIN)
        REDUCE(i2, MPI_INTEGER2, MPI_SUM)
        REDUCE(i8, MPI_INTEGER8, MPI_SUM)
        REDUCE(quad, MPI_REAL16, MPI_SUM)
        REDUCE(truth, MPI_LOGICAL, MPI_LXOR)
        call MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2DOUBLE_PRECISION, MPI_MINLOC, MPI_COMM_WORLD, e)
        call expect(all(i1 == -1) .and. all(i2 == 3000) .and. all(i8 == 3*2_8**40), "integers")
        call expect(all(quad == 3 + 3*small) .and. all(pair == 0), "reals")
        call expect(all(truth .eqv. [(mod(i, 3) == 1, i=1, n)]), "logicals")
    end if

    if (wants("set_names")) then
        call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session, e)
        call MPI_Session_get_num_psets(session, MPI_INFO_NULL, sets, e)
        found = .false.
        do i = 0, sets - 1
            name = "untouched"
            length = 0
            call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, i, length, name, e)
            call expect(name == "untouched", "asking for the length leaves the name")
            call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, i, length, name, e)
            call expect(len_trim(name) == length, "the length of the name")
            found = found .or. name == "mpi://SELF"
        end do
        call expect(found, "every process set")
        call MPI_Session_finalize(session, e)
    end if

    if (wants("file_handler")) then
        call MPI_File_open(MPI_COMM_WORLD, "file", MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file, e)
        call MPI_File_create_errhandler(NOTE_FILE, handler, e)
        call MPI_File_set_errhandler(file, handler, e)
        noted_file = -1
        call MPI_File_set_size(file, -1_MPI_OFFSET_KIND, e)
        call expect(file == noted_file, "the handler's file")
        noted_file = -1
        call MPI_File_call_errhandler(file, MPI_ERR_IO, e)
        call expect(file == noted_file, "the called handler's file")
        call MPI_File_close(file, e)
        call MPI_Errhandler_free(handler, e)
    end if

    if (wants("strings")) then
        call MPI_Info_create(info, e)
        call MPI_Info_set(info, "key", "a long value", e)
        name = "0123456789"
        call MPI_Info_get(info, "key", 6, name(1:6), found, e)
        call expect(name == "a long6789", "a value cut short")
        call MPI_Info_free(info, e)
    end if
