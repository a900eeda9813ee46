! mpi_f08 must treat an array section as it would a contiguous copy of it. Each call runs on both,
! for sections of many shapes. An argument picks one case.
module sections
    use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
    use mpi_f08
    implicit none
    type(MPI_Comm), parameter :: world = MPI_COMM_WORLD
    type(MPI_Datatype), parameter :: int = MPI_INTEGER
    integer, parameter :: n = 7
    integer :: me, ranks, left, right, counts(4), offsets(4)
    type(MPI_Comm) :: ring
    type(MPI_Datatype) :: gaps, triple, types(4)
    type(MPI_Op) :: ordered_op
    type(MPI_Win) :: window
    type(MPI_File) :: file
    integer, target, asynchronous :: exposed(64)
    character(len=20), parameter :: calls(*) = [character(len=20) :: &
        "bcast", "sendrecv", "short_receive", "replace", "isend", "persistent", "gaps", "triples", &
        "pairs", "bytes", "large_count", "partitioned", "allreduce", "in_place", "user_op", &
        "reduce", "scan", "reduce_scatter", "reduce_local", "gather", "scatterv", "allgatherv", &
        "alltoall", "alltoallw", "neighbor_alltoallw", "iallreduce", "ialltoallv", "get_status", &
        "allreduce_init", "put", "get", "get_accumulate", "pack", "pack_external", "file", &
        "file_nonblocking", "file_split", "file_large_count"]
contains
    subroutine expect(holds, what)
        logical, intent(in) :: holds
        character(len=*), intent(in) :: what
        if (holds) return
        write (0, "(2a)") "failed: ", what
        call MPI_Abort(world, 3)
    end subroutine

    subroutine not_commutative(from, into, length, datatype)
        type(c_ptr), value :: from, into
        integer :: length
        type(MPI_Datatype) :: datatype
        integer, pointer :: a(:), b(:)
        call expect(datatype == int, "the operation sees the program's datatype")
        call c_f_pointer(from, a, [length])
        call c_f_pointer(into, b, [length])
        b = a
    end subroutine

    subroutine point_to_point(name, s, r)
        character(len=*), intent(in) :: name
        integer, target, asynchronous :: s(:, :, :), r(:, :, :)
        type(MPI_Request) :: q(2)
        type(MPI_Status) :: status
        integer :: i
        logical :: arrived
        select case (name)
        case ("sendrecv")
            call MPI_Sendrecv(s, 41, int, right, 0, r, 41, int, left, 0, world, status)
        case ("short_receive")
            call MPI_Sendrecv(s, n, int, right, 0, r, size(r), int, left, 0, world, status)
            call MPI_Get_count(status, int, i)
            call expect(i == n, name)
        case ("replace")
            call MPI_Sendrecv_replace(r, 29, int, right, 0, left, 0, world, status)
        case ("isend")
            call MPI_Irecv(r, size(r), int, left, 0, world, q(1))
            call MPI_Isend(s, size(s), int, right, 0, world, q(2))
            call MPI_Waitall(2, q, MPI_STATUSES_IGNORE)
        case ("persistent")
            call MPI_Recv_init(r, 30, int, left, 0, world, q(1))
            call MPI_Send_init(s, 30, int, right, 0, world, q(2))
            do i = 1, 2
                s = s + 1
                call MPI_Startall(2, q)
                call MPI_Waitall(2, q, MPI_STATUSES_IGNORE)
            end do
        case ("gaps")
            call MPI_Sendrecv(s, 3, gaps, right, 0, r, 3, gaps, left, 0, world, status)
        case ("triples")
            call MPI_Sendrecv(s, 5, triple, right, 0, r, 15, int, left, 0, world, status)
        case ("pairs")
            call MPI_Sendrecv(s, 9, MPI_2INTEGER, right, 0, r, 9, MPI_INTEGER8, left, 0, world, status)
        case ("bytes")
            call MPI_Sendrecv(s, 51, MPI_BYTE, right, 0, r, 51, MPI_BYTE, left, 0, world, status)
        case ("large_count")
            call MPI_Sendrecv(s, 13_MPI_COUNT_KIND, int, right, 0, r, 13_MPI_COUNT_KIND, int, left, &
                              0, world, status)
        case ("partitioned")
            call MPI_Precv_init(r, 2, 15_MPI_COUNT_KIND, int, left, 0, world, MPI_INFO_NULL, q(1))
            call MPI_Psend_init(s, 3, 10_MPI_COUNT_KIND, int, right, 0, world, MPI_INFO_NULL, q(2))
            do i = 1, 2
                r = 0
                call MPI_Startall(2, q)
                s = s + 2 - i
                call MPI_Pready(1, q(2))
                call MPI_Pready_list(2, [2, 0], q(2))
                arrived = .false.
                do while (.not. arrived)
                    call MPI_Parrived(q(1), 0, arrived)
                end do
                call expect(r(1, 1, 1) /= 0, name)
                call MPI_Waitall(2, q, MPI_STATUSES_IGNORE)
            end do
        end select
        if (name == "persistent" .or. name == "partitioned") then
            call MPI_Request_free(q(1))
            call MPI_Request_free(q(2))
        end if
    end subroutine

    subroutine collective(name, s, r)
        character(len=*), intent(in) :: name
        integer, target, asynchronous :: s(:, :, :), r(:, :, :)
        type(MPI_Request) :: q(1)
        integer :: i, same(4)
        logical :: complete
        same = 3
        select case (name)
        case ("bcast")
            call MPI_Bcast(r, size(r), int, 1, world)
        case ("allreduce")
            call MPI_Allreduce(s, r, 43, int, MPI_SUM, world)
        case ("in_place")
            call MPI_Allreduce(MPI_IN_PLACE, r, size(r), int, MPI_SUM, world)
            call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, r, 1, gaps, world)
        case ("user_op")
            call MPI_Allreduce(s, r, 20, int, ordered_op, world)
        case ("reduce")
            call MPI_Reduce(s, r, 11, MPI_2INTEGER, MPI_MAXLOC, 1, world)
        case ("scan")
            call MPI_Scan(s, r, 25, int, MPI_SUM, world)
        case ("reduce_scatter")
            call MPI_Reduce_scatter(s, r, counts, int, MPI_SUM, world)
        case ("reduce_local")
            call MPI_Reduce_local(s, r, 33, int, MPI_SUM)
        case ("gather")
            call MPI_Gather(s, n, int, r, n, int, 0, world)
        case ("scatterv")
            call MPI_Scatterv(s, counts, offsets, int, r, counts(me + 1), int, 1, world)
        case ("allgatherv")
            call MPI_Allgatherv(s, counts(me + 1), int, r, counts, offsets, int, world)
        case ("alltoall")
            call MPI_Alltoall(s, n, int, r, n, int, world)
        case ("alltoallw")
            call MPI_Alltoallw(s, same, 4*offsets, types, r, same, 4*offsets, types, world)
        case ("neighbor_alltoallw")
            call MPI_Neighbor_alltoallw(s, same, [4_8, 40_8], types, r, same, [80_8, 8_8], types, ring)
        case ("iallreduce")
            call MPI_Iallreduce(s, r, 40, int, MPI_SUM, world, q(1))
            r(size(r, 1), size(r, 2), size(r, 3)) = 12345
            call MPI_Wait(q(1), MPI_STATUS_IGNORE)
        case ("ialltoallv")
            call MPI_Ialltoallv(s, same, offsets, int, r, same, offsets, int, world, q(1))
            call MPI_Waitany(1, q, i, MPI_STATUS_IGNORE)
        case ("get_status")
            call MPI_Iallgather(s, n, int, r, n, int, world, q(1))
            complete = .false.
            do while (.not. complete)
                call MPI_Request_get_status(q(1), complete, MPI_STATUS_IGNORE)
            end do
            r = 2*r
            call MPI_Wait(q(1), MPI_STATUS_IGNORE)
        case ("allreduce_init")
            call MPI_Allreduce_init(s, r, 40, int, MPI_SUM, world, MPI_INFO_NULL, q(1))
            do i = 1, 3
                s = s + mod(i + 1, 2)
                r = 0
                call MPI_Start(q(1))
                complete = .false.
                do while (.not. complete)
                    call MPI_Testall(1, q, complete, MPI_STATUSES_IGNORE)
                end do
            end do
            call MPI_Request_free(q(1))
        end select
    end subroutine

    subroutine one_sided(name, s, r)
        character(len=*), intent(in) :: name
        integer, target, asynchronous :: s(:, :, :), r(:, :, :)
        integer(MPI_ADDRESS_KIND), parameter :: at = 2
        integer :: i
        exposed = [(100*me + i, i=1, size(exposed))]
        call MPI_Win_fence(0, window)
        if (name == "put") call MPI_Put(s, 37, int, right, at, 37, int, window)
        if (name == "get") call MPI_Get(r, 2, gaps, right, at, 12, int, window)
        if (name == "get_accumulate") &
            call MPI_Get_accumulate(s, 37, int, r, 37, int, right, at, 37, int, MPI_SUM, window)
        call MPI_Win_fence(0, window)
        r(1, 1, 1) = r(1, 1, 1) + sum(exposed*[(i, i=1, size(exposed))])
    end subroutine

    subroutine storage(name, s, r)
        character(len=*), intent(in) :: name
        integer, target, asynchronous :: s(:, :, :), r(:, :, :)
        integer(MPI_OFFSET_KIND) :: at
        integer(MPI_ADDRESS_KIND) :: place
        integer :: position
        type(MPI_Request) :: q
        at = 1000*me
        position = 4
        place = 4
        select case (name)
        case ("pack")
            call MPI_Pack(s, 2, gaps, r, 4*size(r), position, world)
            position = 8
            call MPI_Unpack(r, 4*size(r), position, s, 9, int, world)
        case ("pack_external")
            call MPI_Pack_external("external32", s, 6, MPI_COMPLEX, r, 160_8, place)
        case ("file")
            call MPI_File_write_at(file, at, s, 45, int, MPI_STATUS_IGNORE)
            call MPI_File_read_at_all(file, at, r, 3, gaps, MPI_STATUS_IGNORE)
        case ("file_nonblocking")
            call MPI_File_iwrite_at_all(file, at, s, 44, int, q)
            call MPI_Wait(q, MPI_STATUS_IGNORE)
            call MPI_File_iread_at(file, at, r, 44, int, q)
            call MPI_Wait(q, MPI_STATUS_IGNORE)
        case ("file_split")
            call MPI_File_write_at_all_begin(file, at, s, 23, int)
            call MPI_File_write_at_all_end(file, s, MPI_STATUS_IGNORE)
            call MPI_File_read_at_all_begin(file, at, r, 23, int)
            call MPI_File_read_at_all_end(file, r, MPI_STATUS_IGNORE)
        case ("file_large_count")
            call MPI_File_write_at(file, at, s, 5_MPI_COUNT_KIND, int, MPI_STATUS_IGNORE, position)
            call expect(position == MPI_SUCCESS, name)
            call MPI_File_read_at(file, at, r, 5_MPI_COUNT_KIND, int, MPI_STATUS_IGNORE)
        end select
    end subroutine

    subroutine make_call(name, s, r)
        character(len=*), intent(in) :: name
        integer, target, asynchronous :: s(:, :, :), r(:, :, :)
        call point_to_point(name, s, r)
        call collective(name, s, r)
        call storage(name, s, r)
        if (any(name == [character(len=20) :: "put", "get", "get_accumulate"])) call one_sided(name, s, r)
    end subroutine

    ! Each has 48 cells.
    function cut(grid, shape) result(section)
        integer, target :: grid(:, :, :)
        integer, intent(in) :: shape
        integer, pointer :: section(:, :, :)
        select case (mod(shape, 5))
        case (0); section => grid(1:12:3, :, 2:3)
        case (1); section => grid(2:7, 1:6:3, 2:8:2)
        case (2); section => grid(12:1:-1, 5:2:-3, 8:1:-5)
        case (3); section => grid(3:3, :, :)
        case default; section => grid(:, 2:3, 1:4:3)
        end select
    end function

    subroutine compare(name, shape)
        character(len=*), intent(in) :: name
        integer, intent(in) :: shape
        integer, target, asynchronous :: grids(12, 6, 8, 2), wanted(12, 6, 8, 2)
        integer, pointer :: s(:, :, :), r(:, :, :)
        integer, allocatable, target, asynchronous :: whole_s(:, :, :), whole_r(:, :, :)
        integer :: i
        grids = reshape([(2000*me + i, i=1, size(grids))], [12, 6, 8, 2])
        wanted = grids
        s => cut(wanted(:, :, :, 1), shape + me)
        r => cut(wanted(:, :, :, 2), shape)
        whole_s = s
        whole_r = r
        call make_call(name, whole_s, whole_r)
        s = whole_s
        r = whole_r
        call expect(any(wanted /= grids) .or. any(name == ["bcast ", "gather", "reduce"]), "no effect")
        s => cut(grids(:, :, :, 1), shape + me)
        r => cut(grids(:, :, :, 2), shape)
        call make_call(name, s, r)
        call expect(all(grids == wanted), "cells after "//name)
    end subroutine

    subroutine other_types()
        type particle
            real(8) :: mass
            integer :: id
        end type
        type(particle), target :: particles(6)
        real(8), pointer :: masses(:)
        character(len=3) :: words(5)
        integer :: deep(2, 2, 2, 2, 2, 2, 3), i
        particles = [(particle(me + i, -i), i=1, 6)]
        call MPI_Allreduce(MPI_IN_PLACE, particles(1:5:2)%id, 3, int, MPI_SUM, world)
        call expect(all(particles%id == [-ranks, -2, -3*ranks, -4, -5*ranks, -6]), "components")
        masses => particles%mass
        call MPI_Bcast(masses, 6, MPI_REAL8, 1, world)
        call expect(all(particles%mass == [(1 + i, i=1, 6)]), "a pointer to components")
        call expect(particles(2)%id == -2, "the other components")

        words = merge(["abc", "def", "ghi", "jkl", "mno"], "...", me == 0)
        call MPI_Bcast(words(5:1:-2), 8, MPI_CHARACTER, 0, world)
        call expect(me == 0 .or. all(words == ["ab.", "...", "ghi", "...", "mno"]), "characters")

        deep = me
        call MPI_Bcast(deep(2, :, 1, :, 2, :, ::2), 15, int, 1, world)
        call expect(me == 1 .or. count(deep == 1) == 15 .and. deep(2, 2, 1, 2, 2, 2, 3) == me, "rank 7")
        call MPI_Allreduce(MPI_IN_PLACE, deep(1, 1, 1, 1, 1, 1, 3:1), 0, int, MPI_SUM, world)
    end subroutine

    subroutine nonblocking_components()
        type particle
            real(8) :: mass
            integer :: id
            character(len=3) :: label
        end type
        type(particle), target, asynchronous :: particles(3, 4)
        character(len=5), target, asynchronous :: words(3)
        type(MPI_Request) :: q(3)
        particles = particle(1, 0, "...")
        words = "....."

        call MPI_Irecv(particles(3:1:-2, 2:3)%id, 4, int, left, 0, world, q(1))
        call MPI_Irecv(words(:)(2:3), 5, MPI_CHARACTER, left, 1, world, q(2))
        call MPI_Iallreduce(MPI_IN_PLACE, particles(2, :)%mass, 4, MPI_REAL8, MPI_SUM, world, q(3))
        call MPI_Barrier(world)
        call send_assumed_size([1, 2, 3, 4])
        call MPI_Send("abcde", 5, MPI_CHARACTER, right, 1, world)
        call MPI_Waitall(3, q, MPI_STATUSES_IGNORE)
        call expect(all([particles%id] == [0, 0, 0, 2, 0, 1, 4, 0, 3, 0, 0, 0]), "received components")
        call expect(all(words == [".ab..", ".cd..", ".e..."]), "received substrings")
        call expect(sum(particles%mass) == 8 + 4*ranks .and. all(particles%label == "..."), "sums")
    end subroutine

    subroutine send_assumed_size(numbers)
        integer, asynchronous :: numbers(2, *)
        type(MPI_Request) :: q
        integer :: error
        call PMPI_Isend(numbers, 4, int, right, 0, world, q, error)
        call MPI_Wait(q, MPI_STATUS_IGNORE)
        call expect(error == MPI_SUCCESS, "the error argument")
    end subroutine

    subroutine refusals()
        integer :: cells(10), error, class
        type(MPI_Win) :: unmade
        call MPI_Comm_set_errhandler(ring, MPI_ERRORS_RETURN)
        call MPI_Send(cells(::2), 6, int, MPI_PROC_NULL, 0, ring, error)
        call MPI_Error_class(error, class)
        call expect(class == MPI_ERR_BUFFER, "a count beyond the section")
        call MPI_Win_create(cells(::2), 20_8, 4, MPI_INFO_NULL, ring, unmade, error)
        call MPI_Error_class(error, class)
        call expect(class == MPI_ERR_BUFFER, "a section as a window")
    end subroutine
end module

program fortran_sections
    use sections
    implicit none
    character(len=20) :: chosen
    integer :: i, shape

    call get_command_argument(1, chosen)
    call MPI_Init()
    call MPI_Comm_rank(world, me)
    call MPI_Comm_size(world, ranks)
    left = modulo(me - 1, ranks)
    right = modulo(me + 1, ranks)
    counts = [5, 3, 8, 4]
    offsets = [30, 2, 11, 40]
    types = int
    call MPI_Type_vector(3, 2, 4, int, gaps)
    call MPI_Type_contiguous(3, int, triple)
    call MPI_Type_commit(gaps)
    call MPI_Type_commit(triple)
    call MPI_Op_create(not_commutative, .false., ordered_op)
    call MPI_Cart_create(world, 1, [ranks], [.true.], .false., ring)
    call MPI_Win_create(exposed, 4_8*size(exposed), 4, MPI_INFO_NULL, world, window)
    call MPI_File_open(world, "cells", MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file)

    do i = 1, size(calls)
        do shape = 0, 4
            if (chosen == "" .or. chosen == calls(i)) call compare(trim(calls(i)), shape)
        end do
    end do
    if (chosen == "") call other_types()
    if (chosen == "" .or. chosen == "components") call nonblocking_components()
    if (chosen == "") call refusals()

    call MPI_File_close(file)
    call MPI_Win_free(window)
    call MPI_Comm_free(ring)
    call MPI_Op_free(ordered_op)
    call MPI_Type_free(gaps)
    call MPI_Type_free(triple)
    call MPI_Finalize()
    if (me == 0) print "(a)", "done"
end program
